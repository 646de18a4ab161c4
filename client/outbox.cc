#include "client/outbox.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"

namespace qbound::client {
namespace {

std::string RandomClientId() {
  std::random_device random;
  std::string id;
  for (int i = 0; i < 3; ++i) absl::StrAppend(&id, absl::Hex(random(), absl::kZeroPad8));
  return id;
}

bool AllFinite(const google::protobuf::RepeatedField<double>& numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

}  // namespace

Outbox::Outbox(std::string store, BufferOptions options)
    : store_(std::move(store)), options_(std::move(options)) {
  if (options_.client_id.empty()) options_.client_id = RandomClientId();
}

void Outbox::Add(v1::Transition transition) {
  if (batches_.size() == sealed_ || batches_.back().size() >= options_.batch_size) {
    batches_.emplace_back();
  }
  batches_.back().Add(std::move(transition));
  ++size_;
}

void Outbox::Confirm(uint64_t sequence) {
  for (; confirmed_ < sequence && sealed_ > 0; ++confirmed_) {
    size_ -= batches_.front().size();
    batches_.pop_front();
    --sealed_;
    if (sent_ > 0) --sent_;
  }
}

void Outbox::DropLastSent() {
  --sent_;
  --sealed_;
  size_ -= batches_[sent_].size();
  batches_.erase(batches_.begin() + sent_);
}

absl::Status CheckNumbers(const v1::Transition& transition) {
  const auto refuse = [](const char* field) {
    return absl::InvalidArgumentError(absl::StrCat(field, ": give finite numbers"));
  };
  if (!AllFinite(transition.state())) return refuse("state");
  if (!AllFinite(transition.action())) return refuse("action");
  if (!std::isfinite(transition.reward())) return refuse("reward");
  if (!AllFinite(transition.next_state())) return refuse("next_state");
  if (!std::isfinite(transition.duration())) return refuse("duration");
  return absl::OkStatus();
}

}  // namespace qbound::client
