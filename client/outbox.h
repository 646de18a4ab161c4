#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "absl/status/status.h"
#include "qbound/v1/transition.pb.h"

namespace qbound::client {

struct BufferOptions {
  // The most transitions to hold while they are not known to be on disk.
  size_t capacity = 200'000;
  // The most transitions in a batch, up to 100,000.
  int batch_size = 10'000;
  // The source's name in the log. The store must not have seen it before. Empty takes a random one.
  std::string client_id;
};

// The transitions that are not yet known to be on the server's disk. Not thread-safe.
//
// A batch keeps its number and its content from the first time that it is sent, which is what lets
// the server count it once. Until then it grows, so a slow server gets fewer and larger batches.
class Outbox {
 public:
  Outbox(std::string store, BufferOptions options);

  // Requires !full().
  void Add(v1::Transition transition);

  // Lends the first unsent batch to a SubmitRequest or its like, without a copy. Requires
  // has_unsent(). Add is the only other call allowed until TakeBack.
  template <typename Request>
  void Lend(Request& request) {
    request.set_store(store_);
    request.set_client_id(options_.client_id);
    request.mutable_transitions()->Swap(&batches_[sent_]);
    sealed_ = std::max(sealed_, ++sent_);
    request.set_sequence(confirmed_ + sent_);
  }
  template <typename Request>
  void TakeBack(Request& request) {
    request.mutable_transitions()->Swap(&batches_[sent_ - 1]);
  }

  // Forgets the batches up to this number.
  void Confirm(uint64_t sequence);
  // Marks all as unsent, after a broken stream.
  void Rewind() { sent_ = 0; }
  // Forgets the last batch sent, which the server refused. The next takes over its number.
  void DropLastSent();

  bool empty() const { return size_ == 0; }
  bool full() const { return size_ >= options_.capacity; }
  size_t size() const { return size_; }
  size_t batches_in_flight() const { return sent_; }
  bool has_unsent() const { return sent_ < batches_.size(); }
  // Whether the first unsent batch has stopped growing.
  bool has_finished_batch() const { return sent_ + 1 < batches_.size() || sent_ < sealed_; }
  bool has_resends() const { return sent_ < sealed_; }
  const std::string& store() const { return store_; }
  const std::string& client_id() const { return options_.client_id; }

 private:
  std::string store_;
  BufferOptions options_;
  // Element i has the number confirmed_ + i + 1.
  std::deque<google::protobuf::RepeatedPtrField<v1::Transition>> batches_;
  uint64_t confirmed_ = 0;
  size_t sent_ = 0;    // how many of batches_ went out on the present stream
  size_t sealed_ = 0;  // and how many on any stream
  size_t size_ = 0;    // transitions
};

// Refuses what no store would take, before it can spoil a batch.
absl::Status CheckNumbers(const v1::Transition& transition);

}  // namespace qbound::client
