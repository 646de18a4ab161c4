#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <list>

#include "absl/functional/function_ref.h"
#include "server/rpc/credentials.h"
#include "server/rpc/metrics.h"

namespace qbound {

struct CallLimits {
  int max_streams = 1024;
  // The budget of all stores, by which gRPC's buffers are sized.
  size_t memory = size_t{4096} << 20;
  // A stream that moves no message for this long is ended.
  Clock::duration stream_idle = std::chrono::minutes(10);
};

class Call;

using Message = google::protobuf::Message;
using RawStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

absl::Status FromWire(const grpc::ByteBuffer& bytes, Message& message);
grpc::ByteBuffer ToWire(const Message& message);

// What all handlers share: who may call, how many streams there may be, metrics, and stopping.
// Thread-safe.
class Calls {
 public:
  using Handler = absl::FunctionRef<absl::Status(Call&)>;

  Calls(Registry& registry, const Credentials& credentials, CallLimits limits)
      : registry_(registry), credentials_(credentials), limits_(limits) {}

  // `method` must be a literal.
  grpc::Status Unary(grpc::ServerContext* context, const char* method, Right needed,
                     Handler handler);
  grpc::Status Stream(grpc::ServerContext* context, RawStream* stream, const char* method,
                      Right needed, Handler handler);

  // Whether calls are being answered and no store is still loading.
  bool ready() const;
  std::string ExposeMetrics() const;

  void EndIdleStreams();
  // gRPC is listening.
  void Open() { open_ = true; }
  // Refuses new calls, and tells waits and streams to end.
  void Drain() { draining_ = true; }

 private:
  friend class Call;

  Right Granted(const grpc::ServerContext& context) const;
  absl::Status Admit(const Call& call, Right needed) const;
  grpc::Status Finish(const Call& call, const absl::Status& status, Clock::time_point began);

  Registry& registry_;
  const Credentials& credentials_;
  const CallLimits limits_;
  Metrics metrics_;
  std::atomic<bool> open_ = false;
  std::atomic<bool> draining_ = false;
  mutable std::mutex mutex_;
  std::list<Call*> streams_;
};

// One call, as its handler sees it.
class Call {
 public:
  Call(Calls& calls, grpc::ServerContext& context, const char* method)
      : calls_(calls), context_(context), method_(method), granted_(calls.Granted(context)) {}

  Registry& registry() const { return calls_.registry_; }
  bool server_ready() const { return calls_.ready(); }

  // Empty if the caller sent none.
  std::string Header(const char* name) const;

  // True once the caller has gone or the server is stopping.
  Cancelled cancelled() const {
    return [this] { return calls_.draining_ || context_.IsCancelled(); };
  }

  // Waits while it is loading.
  absl::StatusOr<std::shared_ptr<Store>> store(const std::string& name) const {
    return registry().Get(name, cancelled());
  }

  absl::Status Require(Right needed) const { return calls_.Admit(*this, needed); }

  // A stream's reads and writes, which also keep it from being ended as idle. A request that cannot
  // be parsed ends the reading, and becomes the stream's status.
  bool Read(Message& request);
  bool Write(const Message& reply) { return Moved(stream_->Write(ToWire(reply))); }

  // Counts one of a stream's requests as answered.
  void Answered() {
    calls_.metrics_.Observe(method_, absl::StatusCode::kOk, Clock::now() - moved_.load());
  }

 private:
  friend class Calls;

  bool Moved(bool success) {
    moved_ = Clock::now();
    return success;
  }

  Calls& calls_;
  grpc::ServerContext& context_;
  const char* method_;
  Right granted_;
  RawStream* stream_ = nullptr;
  absl::Status unreadable_;
  std::atomic<Clock::time_point> moved_ = Clock::now();
};

}  // namespace qbound
