#include "client/csv/upload.h"

#include <xxhash.h>

#include <future>

#include "absl/strings/str_format.h"
#include "client/csv/transitions.h"

namespace qbound::csv {
namespace {

constexpr int kBatchSize = 20'000;  // a file that is imported again must be cut in the same places
constexpr size_t kFirstFew = 5;

// Hashes the transitions of one batch after another.
class BatchHasher {
 public:
  // Returns whether the batch is now full.
  bool Add(const v1::Transition& step) {
    for (const auto* part : {&step.state(), &step.action(), &step.next_state()}) {
      numbers_.insert(numbers_.end(), part->begin(), part->end());
    }
    numbers_.insert(numbers_.end(), {step.reward(), step.duration(), step.terminated() ? 1. : 0.,
                                     step.inexact() ? 1. : 0.});
    return ++count_ == kBatchSize;
  }

  bool empty() const { return count_ == 0; }

  uint64_t Finish() {
    const uint64_t hash = XXH3_64bits(numbers_.data(), numbers_.size() * sizeof(double));
    numbers_.clear();
    count_ = 0;
    return hash;
  }

 private:
  std::vector<double> numbers_;
  int count_ = 0;
};

Contents InspectFile(const Plan& plan, size_t file, const OnProgress& on_progress) {
  Contents contents;
  BatchHasher hasher;
  std::vector<uint64_t>& hashes = contents.batch_hashes;
  const Rows rows = ReadTransitions(plan, file, on_progress, [&](const v1::Transition& step) {
    if (contents.transitions++ < kFirstFew) contents.first_few.push_back(step);
    contents.inexact += step.inexact() ? 1 : 0;
    if (hasher.Add(step)) hashes.push_back(hasher.Finish());
  });
  if (!hasher.empty()) hashes.push_back(hasher.Finish());
  contents.form = rows.sheet().Describe();
  contents.step = Seconds(rows.step());
  contents.counts = rows.counts();
  contents.client_id =
      absl::StrFormat("import-%016x", XXH3_64bits(hashes.data(), hashes.size() * sizeof(uint64_t)));
  if (contents.transitions > 0) return contents;
  throw std::runtime_error(
      absl::StrFormat("%s gives no transition: its %d rows form %d runs, none of them long enough "
                      "for a step. Check "
                      "--period, --max-gap and --episode, or leave it out",
                      plan.logs.sources[file].path, rows.counts().rows, rows.counts().runs));
}

// Submits one batch while the next is filled.
class Sender {
 public:
  Sender(const client::Client& client, const std::string& store) : client_(client) {
    filling_.set_store(store);
    sending_.set_store(store);
  }

  void Add(const v1::Transition& step) { *filling_.add_transitions() = step; }

  void Send(const std::string& client_id, uint64_t sequence) {
    Await();
    filling_.Swap(&sending_);
    filling_.clear_transitions();
    sending_.set_client_id(client_id);
    sending_.set_sequence(sequence);
    reply_ = std::async(std::launch::async, [this] { return client_.Submit(sending_); });
  }

  // Returns the store's total.
  uint64_t Await() {
    if (!reply_.valid()) return 0;
    const absl::StatusOr<v1::SubmitResponse> reply = reply_.get();
    if (reply.ok()) return reply->transitions();
    throw std::runtime_error(reply.status().ToString() +
                             "\nThe import may have stopped part-way. The same command completes "
                             "it, and counts nothing twice.");
  }

 private:
  const client::Client& client_;
  v1::SubmitRequest filling_;
  v1::SubmitRequest sending_;
  std::future<absl::StatusOr<v1::SubmitResponse>> reply_;  // last, as its destructor waits
};

}  // namespace

std::vector<Contents> Inspect(const Plan& plan, const OnProgress& on_progress) {
  std::vector<Contents> all(plan.logs.sources.size());
  for (size_t file = 0; file < all.size(); ++file) all[file] = InspectFile(plan, file, on_progress);
  return all;
}

uint64_t Upload(const Plan& plan, const std::vector<Contents>& contents,
                const client::Client& client, const std::string& store,
                const OnProgress& on_progress) {
  Sender sender(client, store);
  for (size_t file = 0; file < contents.size(); ++file) {
    const Contents& seen = contents[file];
    BatchHasher hasher;
    size_t batches = 0;
    const auto send = [&] {
      if (batches == seen.batch_hashes.size() || hasher.Finish() != seen.batch_hashes[batches]) {
        throw std::runtime_error(absl::StrFormat(
            "%s was rewritten during the import. To drop what was stored of it: qbound exclude %s "
            "--client-id %s",
            plan.logs.sources[file].path, store, seen.client_id));
      }
      sender.Send(seen.client_id, ++batches);
    };
    ReadTransitions(plan, file, on_progress, [&](const v1::Transition& step) {
      sender.Add(step);
      if (hasher.Add(step)) send();
    });
    if (!hasher.empty() || batches < seen.batch_hashes.size()) send();
  }
  return sender.Await();
}

}  // namespace qbound::csv
