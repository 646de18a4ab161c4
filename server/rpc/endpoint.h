#pragma once

#include <string>

#include "storage/status.h"

namespace qbound {

// An address to listen on.
struct Endpoint {
  // From HOST:PORT or [IPV6]:PORT. An error names `flag`.
  static absl::StatusOr<Endpoint> Parse(const char* flag, const std::string& text);

  std::string ToString() const;
  // Whether every address that the host stands for is this machine's loopback.
  bool IsLoopback() const;

  std::string host;
  int port = 0;
};

}  // namespace qbound
