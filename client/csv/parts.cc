#include "client/csv/parts.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace qbound::csv {

RunningHash::RunningHash()
    : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  XXH3_64bits_reset(state_.get());
}

void RunningHash::Add(const v1::Transition& step) {
  const auto add = [this](const auto& numbers) {
    XXH3_64bits_update(state_.get(), numbers.data(), numbers.size() * sizeof(double));
  };
  add(step.state());
  add(step.action());
  add(step.next_state());
  add(std::array{step.reward(), step.duration(), step.terminated() ? 1. : 0.,
                 step.inexact() ? 1. : 0.});
  ++count_;
}

uint64_t RunningHash::value() const { return XXH3_64bits_digest(state_.get()); }

std::string Part::ClientId() const {
  return absl::StrFormat("import-%016x-%d-%d", hash, first, end);
}

void KnownParts::AddClient(const std::string& client_id) {
  const std::vector<std::string> words = absl::StrSplit(client_id, '-');
  Part part;
  if (words.size() == 4 && absl::SimpleHexAtoi(words[1], &part.hash) &&
      absl::SimpleAtoi(words[2], &part.first) && absl::SimpleAtoi(words[3], &part.end) &&
      part.first < part.end && part.ClientId() == client_id) {
    Add(part);
  }
}

const uint64_t* KnownParts::FirstOf(uint64_t end, uint64_t hash) const {
  const auto ending = firsts_.find(end);
  if (ending == firsts_.end()) return nullptr;
  const auto same = ending->second.find(hash);
  return same == ending->second.end() ? nullptr : &same->second;
}

void KnownParts::Add(const Part& part) {
  firsts_[part.first];  // a border, even if the part before it was lost to damage
  firsts_[part.end].emplace(part.hash, part.first);
}

std::vector<Part> KnownParts::Cut(const std::map<uint64_t, uint64_t>& hashes) const {
  // Backwards, as only a known part's id says where it begins. Another begins at the next known
  // end.
  std::vector<Part> parts;
  for (auto it = hashes.rbegin(); it != hashes.rend(); ++it) {
    const auto [end, hash] = *it;
    const uint64_t* first = FirstOf(end, hash);
    if (!parts.empty()) {
      Part& later = parts.back();
      if (first != nullptr && FirstOf(later.end, later.hash) == nullptr) later.first = end;
      if (later.first != end) continue;
    }
    parts.push_back({first != nullptr ? *first : 0, end, hash});
  }
  std::ranges::reverse(parts);
  return parts;
}

}  // namespace qbound::csv
