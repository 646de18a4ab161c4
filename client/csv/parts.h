#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "qbound/v1/transition.pb.h"

// A file goes to a store in parts: one at first, and one more whenever it is found to have grown.
// A part's client id says which of the file's transitions it has, and hashes all up to its end. So
// the ids alone tell whether a file continues another, and files that merely begin alike share
// none.

struct XXH3_state_s;

namespace qbound::csv {

// Of a file's transitions so far, and so the same under any name or dialect.
class RunningHash {
 public:
  RunningHash();

  void Add(const v1::Transition& step);
  uint64_t count() const { return count_; }
  uint64_t value() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
  uint64_t count_ = 0;
};

// A file's transitions from `first` to before `end`.
struct Part {
  std::string ClientId() const;

  uint64_t first = 0;
  uint64_t end = 0;
  uint64_t hash = 0;  // of all before `end`
};

// The parts that a store has been sent, wholly or not.
class KnownParts {
 public:
  void Add(const Part& part);
  // Ignores an id that is no part's.
  void AddClient(const std::string& client_id);

  // Whether one begins or ends after so many transitions of its file.
  bool HasBorderAt(uint64_t count) const { return firsts_.contains(count); }

  // Cuts a file into known parts, and one for the rest. `hashes` has its running hash by count, at
  // its end and at every border.
  std::vector<Part> Cut(const std::map<uint64_t, uint64_t>& hashes) const;

 private:
  const uint64_t* FirstOf(uint64_t end, uint64_t hash) const;

  std::map<uint64_t, std::map<uint64_t, uint64_t>> firsts_;  // by end and hash
};

}  // namespace qbound::csv
