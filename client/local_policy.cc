#include "client/local_policy.h"

#include <algorithm>

#include "qbound/v1/version.grpc.pb.h"

namespace qbound::client {
namespace {

// Whether a caller's numbers mean the same under both.
bool SameAxisNames(const v1::Spec& a, const v1::Spec& b) {
  const auto same = [](const auto& these, const auto& those) {
    return std::ranges::equal(these, those, {}, &v1::Axis::name, &v1::Axis::name);
  };
  return same(a.state(), b.state()) && same(a.parameters(), b.parameters()) &&
         same(a.action(), b.action());
}

}  // namespace

absl::StatusOr<std::unique_ptr<LocalPolicy>> LocalPolicy::Open(const Client& client,
                                                               std::string store,
                                                               RefreshOptions options) {
  if (options.period <= Duration::zero()) {
    return absl::InvalidArgumentError("period: must be positive");
  }
  v1::GetPolicyRequest request;
  request.set_store(std::move(store));
  request.set_version(std::move(options.version));
  const auto reply = client.Call<v1::GetPolicyResponse>(request);
  if (!reply.ok()) return reply.status();
  auto first = FrozenPolicy::From(*reply);
  if (!first.ok()) return first.status();
  return std::unique_ptr<LocalPolicy>(
      new LocalPolicy(client.connection(), std::move(request), options.period, *std::move(first)));
}

LocalPolicy::LocalPolicy(Connection connection, v1::GetPolicyRequest request, Duration period,
                         std::shared_ptr<const FrozenPolicy> first)
    : connection_(std::move(connection)),
      request_(std::move(request)),
      period_(period),
      current_(std::move(first)),
      thread_(&LocalPolicy::Run, this) {}

LocalPolicy::~LocalPolicy() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
    if (context_) context_->TryCancel();
  }
  changed_.notify_all();
  thread_.join();
}

std::shared_ptr<const FrozenPolicy> LocalPolicy::current() const {
  const Lock lock(mutex_);
  return current_;
}

absl::Status LocalPolicy::problem() const {
  const Lock lock(mutex_);
  return problem_;
}

absl::StatusOr<std::shared_ptr<const FrozenPolicy>> LocalPolicy::Fetch(
    std::shared_ptr<const FrozenPolicy> held) const {
  v1::GetPolicyRequest request = request_;
  request.set_held_version(held->version());
  v1::GetPolicyResponse reply;
  connection_.AdvanceConnecting();
  context_->set_deadline(std::chrono::system_clock::now() + connection_.options().timeout);
  absl::Status status = FromGrpc(
      v1::VersionService::Stub(connection_.channel()).GetPolicy(context_.get(), request, &reply));
  connection_.Redirect(request.store(), *context_, status);
  if (!status.ok()) return status;
  if (reply.version() == held->version()) return held;
  if (!SameAxisNames(reply.spec(), held->spec())) {
    return absl::FailedPreconditionError("the store's axes have changed; open its policy again");
  }
  return FrozenPolicy::From(reply);
}

// Nothing is allocated or freed under the lock, for which the caller's loop waits. A policy is kept
// for a period after it is replaced, so that it is this thread that frees it.
void LocalPolicy::Run() {
  std::shared_ptr<const FrozenPolicy> held;
  while (true) {
    auto context = connection_.NewContext(request_.store());
    {
      Lock lock(mutex_);
      if (changed_.wait_for(lock, period_, [&] { return stopping_; })) return;
      context_.swap(context);
    }
    held = current();
    auto fetched = Fetch(held);
    absl::Status status = fetched.status();
    const Lock lock(mutex_);
    std::swap(problem_, status);
    if (fetched.ok()) current_.swap(*fetched);
  }
}

}  // namespace qbound::client
