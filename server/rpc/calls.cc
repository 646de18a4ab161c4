#include "server/rpc/calls.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "client/connection.h"
#include "storage/bounded_parse.h"

namespace qbound {
namespace {

// gRPC turns a long message into RESOURCE_EXHAUSTED.
constexpr size_t kLongestMessage = 1000;

absl::Status Stopping() { return absl::UnavailableError("the server is stopping; try again"); }

}  // namespace

absl::Status FromWire(const grpc::ByteBuffer& bytes, Message& message) {
  grpc::Slice whole;
  if (!bytes.TrySingleSlice(&whole).ok() && !bytes.DumpToSingleSlice(&whole).ok()) {
    return absl::InvalidArgumentError("request: is missing");
  }
  return storage::ParseBounded({reinterpret_cast<const char*>(whole.begin()), whole.size()},
                               message);
}

grpc::ByteBuffer ToWire(const Message& message) {
  const grpc::Slice whole(message.SerializeAsString());
  return {&whole, 1};
}

std::string Call::Header(const char* name) const {
  const auto header = context_.client_metadata().find(name);
  if (header == context_.client_metadata().end()) return "";
  return {header->second.data(), header->second.size()};
}

bool Call::Read(Message& request) {
  grpc::ByteBuffer bytes;
  if (calls_.draining_ || !Moved(stream_->Read(&bytes))) return false;
  unreadable_ = FromWire(bytes, request);
  return unreadable_.ok();
}

Right Calls::Granted(const grpc::ServerContext& context) const {
  if (!credentials_.has_tokens()) return Right::kWrite;
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return Right::kNone;
  return credentials_.Grant({header->second.data(), header->second.size()});
}

absl::Status Calls::Admit(const Call& call, Right needed) const {
  if (needed == Right::kNone) return absl::OkStatus();
  if (call.granted_ == Right::kNone) {
    return absl::UnauthenticatedError(
        "authorization: send 'Bearer TOKEN', with a token from the server's token file");
  }
  if (call.granted_ < needed) {
    return absl::PermissionDeniedError("authorization: this needs a read-write token");
  }
  return draining_ ? Stopping() : absl::OkStatus();
}

grpc::Status Calls::Finish(const Call& call, const absl::Status& status, Clock::time_point began) {
  const absl::Status told = draining_ && absl::IsCancelled(status) ? Stopping() : status;
  // So a client finds a store that has moved before the proxy knows, or has yet to.
  const std::string store = absl::IsUnavailable(told) ? call.Header(client::kStoreHeader) : "";
  if (const auto home = store.empty() ? std::nullopt : registry_.Elsewhere(store)) {
    call.context_.AddTrailingMetadata(client::kHomeHeader, std::to_string(*home));
  }
  metrics_.Observe(call.method_, told.code(), Clock::now() - began);
  return {static_cast<grpc::StatusCode>(told.code()),
          std::string(told.message().substr(0, kLongestMessage))};
}

grpc::Status Calls::Unary(grpc::ServerContext* context, const char* method, Right needed,
                          Handler handler) {
  Call call(*this, *context, method);
  absl::Status status = Admit(call, needed);
  if (status.ok()) status = handler(call);
  return Finish(call, status, call.moved_);
}

grpc::Status Calls::Stream(grpc::ServerContext* context, RawStream* stream, const char* method,
                           Right needed, Handler handler) {
  return Unary(context, method, needed, [&](Call& call) {
    std::unique_lock lock(mutex_);
    // Callers without a token may watch the health, but not crowd out those who have one.
    const int room = call.granted_ == Right::kNone ? limits_.max_streams / 8 : limits_.max_streams;
    if (std::ssize(streams_) >= room) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "the server has its limit of %d streams; close one, or raise --max-streams", room));
    }
    const auto entry = streams_.insert(streams_.end(), &call);
    lock.unlock();
    const absl::Cleanup leave = [&] {
      lock.lock();
      streams_.erase(entry);
    };
    call.stream_ = stream;
    const absl::Status status = handler(call);
    // So that no client takes a stream that was cut short for one that is complete.
    return draining_ ? Stopping() : call.unreadable_.ok() ? status : call.unreadable_;
  });
}

void Calls::EndIdleStreams() {
  const Clock::time_point oldest = Clock::now() - limits_.stream_idle;
  const std::lock_guard lock(mutex_);
  for (Call* call : streams_) {
    if (call->moved_.load() < oldest) call->context_.TryCancel();
  }
}

bool Calls::ready() const {
  return open_ && !draining_ &&
         std::ranges::none_of(registry_.List(), [](const auto& store) { return store->loading(); });
}

std::string Calls::ExposeMetrics() const {
  std::unique_lock lock(mutex_);
  const int streams = static_cast<int>(streams_.size());
  lock.unlock();
  return metrics_.Expose(registry_, streams);
}

}  // namespace qbound
