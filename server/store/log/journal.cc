#include "server/store/log/journal.h"

#include "server/store/limits.h"

namespace qbound {
namespace {

constexpr size_t kBatchOverhead = 256;

// How long reported steps wait for others to share their sync. It grows with the stores, as each
// has its own syncs and all have the same disk.
Clock::duration GatherTime(const Host& host) {
  return std::chrono::milliseconds(std::clamp<size_t>(2 * host.stores, 5, 200));
}

}  // namespace

std::shared_ptr<Receipt> Journal::Enqueue(storage::Batch batch, bool bounded) {
  auto receipt = std::make_shared<Receipt>();
  const size_t bytes = batch.rows().size() + kBatchOverhead;
  const std::lock_guard lock(mutex_);
  receipt->status = closed_;
  if (closed_.ok() && bounded &&
      (bytes_ + bytes > limits::kQueuedBytes ||
       host_.queued_bytes + bytes > limits::kServerQueuedBytes)) {
    receipt->status = absl::ResourceExhaustedError("the disk is behind and the queue is full");
  }
  if (!receipt->status.ok() || batch.count() == 0) {
    receipt->transitions = log_->size();
    receipt->done = true;
    return receipt;
  }
  bytes_ += bytes;
  host_.queued_bytes += bytes;
  batches_.push_back(std::move(batch));
  receipts_.push_back(receipt);
  if (bounded && !std::exchange(flush_posted_, true)) {
    host_.writers.Post([self = shared_from_this()] { self->Flush(); },
                       Clock::now() + GatherTime(host_));
  }
  return receipt;
}

absl::StatusOr<uint64_t> Journal::Write(storage::Batch batch) {
  const std::shared_ptr<Receipt> receipt = Enqueue(std::move(batch), false);
  Flush();
  QB_RETURN_IF_ERROR(receipt->status);
  return receipt->transitions;
}

std::shared_ptr<const Receipt> Journal::WriteSoon(storage::Batch batch) {
  return Enqueue(std::move(batch), true);
}

void Journal::Flush() {
  const std::lock_guard flushing(flushing_);
  std::unique_lock lock(mutex_);
  std::vector<storage::Batch> batches = std::exchange(batches_, {});
  const std::vector<std::shared_ptr<Receipt>> receipts = std::exchange(receipts_, {});
  const size_t bytes = std::exchange(bytes_, 0);
  flush_posted_ = false;
  lock.unlock();
  if (batches.empty()) return;

  const auto verdicts = log_->Append(batches, host_.options.max_clients);
  host_.queued_bytes -= bytes;
  on_commit_(verdicts.status());
  for (size_t k = 0; k < receipts.size(); ++k) {
    receipts[k]->status = verdicts.ok() ? (*verdicts)[k] : verdicts.status();
    receipts[k]->transitions = log_->size();
    receipts[k]->done = true;
  }
}

void Journal::Close(absl::Status reason) {
  {
    const std::lock_guard lock(mutex_);
    closed_ = std::move(reason);
  }
  Flush();
}

}  // namespace qbound
