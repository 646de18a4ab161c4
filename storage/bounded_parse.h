#pragma once

#include <google/protobuf/message.h>

#include <string_view>

#include "storage/status.h"

namespace qbound::storage {

// Nested messages, integers in lists and unknown fields, in one message. Two bytes of input make
// one, and it may take a hundred in memory.
inline constexpr int64_t kMessageParts = 400'000;

// Parses bytes from outside, in bounded memory. INVALID_ARGUMENT if they are malformed or have too
// many parts.
absl::Status ParseBounded(std::string_view bytes, google::protobuf::Message& message);

}  // namespace qbound::storage
