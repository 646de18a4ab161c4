#include "client/writer.h"

#include "absl/strings/str_cat.h"
#include "qbound/v1/learning.grpc.pb.h"

namespace qbound::client {
namespace {

constexpr size_t kMaxBatchesInFlight = 4;

}  // namespace

Writer::Writer(const Client& client, std::string store, BufferOptions options)
    : link_(client.connection(),
            [channel = client.connection().channel()](grpc::ClientContext* context) {
              return v1::LearningService::Stub(channel).SubmitStream(context);
            }),
      outbox_(std::move(store), std::move(options)),
      thread_(&Writer::Run, this) {}

Writer::~Writer() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  link_.Cancel();
  thread_.join();
}

absl::Status Writer::Write(v1::Transition transition, Duration timeout) {
  return Write(std::span(&transition, 1), timeout);
}

absl::Status Writer::Write(std::span<v1::Transition> transitions, Duration timeout) {
  for (const v1::Transition& transition : transitions) {
    if (absl::Status status = CheckNumbers(transition); !status.ok()) return status;
  }
  Lock lock(mutex_);
  if (!changed_.wait_for(lock, timeout, [&] { return !outbox_.full() || !refusal_.ok(); })) {
    return TimedOut("the writer's buffer is full", last_failure_);
  }
  if (!refusal_.ok()) return refusal_;
  if (outbox_.empty()) changed_.notify_all();
  for (v1::Transition& transition : transitions) outbox_.Add(std::move(transition));
  return absl::OkStatus();
}

absl::Status Writer::Flush(Duration timeout) {
  Lock lock(mutex_);
  if (changed_.wait_for(lock, timeout, [&] { return outbox_.empty() || !refusal_.ok(); })) {
    return refusal_;
  }
  return TimedOut(absl::StrCat(outbox_.size(), " transitions are not yet on disk"), last_failure_);
}

size_t Writer::pending() const {
  const Lock lock(mutex_);
  return outbox_.size();
}

void Writer::Run() {
  Lock lock(mutex_);
  while (refusal_.ok()) {
    changed_.wait(lock, [&] { return stopping_ || !outbox_.empty(); });
    if (stopping_) return;
    // As in Nagle's algorithm, a part of a batch goes out only when nothing else is under way.
    const size_t in_flight = outbox_.batches_in_flight();
    if (in_flight == 0 || (in_flight < kMaxBatchesInFlight && outbox_.has_finished_batch())) {
      SendBatch(lock);
    } else {
      AwaitReply(lock);
    }
  }
}

void Writer::SendBatch(Lock& lock) {
  v1::SubmitStreamRequest request;
  outbox_.Lend(request);
  lock.unlock();
  link_.Send(request);
  lock.lock();
  outbox_.TakeBack(request);
}

void Writer::AwaitReply(Lock& lock) {
  v1::SubmitStreamResponse response;
  lock.unlock();
  const absl::Status status = link_.Receive(response);
  lock.lock();
  last_failure_ = status;
  if (status.ok()) {
    outbox_.Confirm(response.sequence());
  } else if (IsTransient(status)) {
    outbox_.Rewind();
    changed_.wait_for(lock, kRetryPause, [&] { return stopping_; });
  } else {
    refusal_ = status;
  }
  changed_.notify_all();
}

}  // namespace qbound::client
