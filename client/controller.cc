#include "client/controller.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "qbound/v1/policy.grpc.pb.h"

namespace qbound::client {

Controller::Controller(const Client& client, std::string store, BufferOptions options)
    : link_(client.connection(),
            [channel = client.connection().channel()](grpc::ClientContext* context) {
              return v1::PolicyService::Stub(channel).Control(context);
            }),
      outbox_(std::move(store), std::move(options)),
      thread_(&Controller::Run, this) {}

Controller::~Controller() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  link_.Cancel();
  thread_.join();
}

Decision Controller::Act(v1::ActRequest request, std::span<const double> fallback,
                         Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  request.set_store(outbox_.store());
  Lock lock(mutex_);
  question_ = std::move(request);
  ++questions_;
  changed_.notify_all();
  if (!changed_.wait_until(lock, deadline, [&] { return !question_; })) {
    question_.reset();
    answer_ = TimedOut("no action in time", last_failure_);
  }
  if (!answer_.ok()) return {{fallback.begin(), fallback.end()}, answer_.status()};
  return {{answer_->action().begin(), answer_->action().end()}, std::move(answer_)};
}

Decision Controller::Act(std::span<const double> state, std::span<const double> fallback,
                         Duration timeout, v1::Policy policy) {
  v1::ActRequest request;
  request.mutable_state()->Add(state.begin(), state.end());
  request.set_policy(policy);
  return Act(std::move(request), fallback, timeout);
}

absl::Status Controller::Record(v1::Transition transition) {
  if (absl::Status status = CheckNumbers(transition); !status.ok()) return status;
  const Lock lock(mutex_);
  if (outbox_.full()) {
    return absl::ResourceExhaustedError("the controller's buffer is full: Flush, or enlarge it");
  }
  outbox_.Add(std::move(transition));
  return absl::OkStatus();
}

absl::Status Controller::Flush(Duration timeout) {
  Lock lock(mutex_);
  flushing_ = true;
  changed_.notify_all();
  const bool ended =
      changed_.wait_for(lock, timeout, [&] { return outbox_.empty() || !flushing_; });
  flushing_ = false;
  if (outbox_.empty()) return std::exchange(dropped_, absl::OkStatus());
  if (ended) return last_failure_;
  return TimedOut(absl::StrCat(outbox_.size(), " transitions are not yet on disk"), last_failure_);
}

size_t Controller::pending() const {
  const Lock lock(mutex_);
  return outbox_.size();
}

void Controller::Run() {
  Lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] {
      return stopping_ || question_ || batch_suspect_ || (flushing_ && !outbox_.empty());
    });
    if (stopping_) return;
    Exchange(lock);
    changed_.notify_all();
    // Retries are paced, but a new question does not wait for that.
    if (IsTransient(last_failure_)) {
      changed_.wait_for(lock, kRetryPause,
                        [&, asked = questions_] { return stopping_ || questions_ != asked; });
    }
  }
}

// One request is under way at a time, with at most one batch. After a restart the old batches ride
// along with the next few questions, while new steps gather in one batch behind them.
void Controller::Exchange(Lock& lock) {
  v1::ControlRequest request;
  if (question_ && !batch_suspect_) *request.mutable_act() = *question_;
  if (outbox_.has_unsent()) outbox_.Lend(*request.mutable_submit());
  const uint64_t asked = questions_;

  lock.unlock();
  v1::ControlResponse response;
  link_.Send(request);
  const absl::Status status = link_.Receive(response);
  lock.lock();

  if (request.has_submit()) outbox_.TakeBack(*request.mutable_submit());
  const bool awaited = request.has_act() && question_ && asked == questions_;
  if (status.ok()) {
    OnReply(response, awaited);
  } else {
    OnFailure(request, status, awaited);
  }
}

void Controller::OnReply(v1::ControlResponse& response, bool awaited) {
  outbox_.Confirm(response.durable_sequence());
  batch_suspect_ = batch_suspect_ && outbox_.has_resends();
  last_failure_ = absl::OkStatus();
  if (!response.storage_problem().empty()) {
    last_failure_ = absl::ResourceExhaustedError(response.storage_problem());
    batch_suspect_ = false;
    outbox_.Rewind();
  }
  if (awaited) {
    answer_ = std::move(*response.mutable_act());
    question_.reset();
  }
}

void Controller::OnFailure(const v1::ControlRequest& request, const absl::Status& status,
                           bool awaited) {
  last_failure_ = status;
  const bool refused = !IsTransient(status);
  batch_suspect_ = refused && request.has_submit() && request.has_act();
  if (absl::IsInvalidArgument(status) && request.has_submit() && !request.has_act()) {
    outbox_.DropLastSent();
    dropped_.Update(status);
  } else if (refused && !request.has_act()) {
    flushing_ = false;
  }
  outbox_.Rewind();
  if (refused && awaited) {
    answer_ = status;
    question_.reset();
  }
}

}  // namespace qbound::client
