// A client without retries or buffers, so that a test sees exactly what the server did.
#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/sync_stream.h>

#include "absl/status/statusor.h"
#include "qbound/v1/store.pb.h"

namespace qbound::testing {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

// Every method that the server has.
std::vector<const MethodDescriptor*> AllMethods();
const MethodDescriptor& Method(const std::string& name);

// One call of any kind. Destroying it cancels it.
class Exchange {
 public:
  Exchange(const std::shared_ptr<grpc::Channel>& channel, const MethodDescriptor& method,
           const std::string& token);
  ~Exchange();

  bool WriteBytes(const std::string& bytes);
  bool Write(const Message& request) { return WriteBytes(request.SerializeAsString()); }
  void EndWrites() { stream_->WritesDone(); }
  bool Read(Message& reply);
  // Skips the replies that are left.
  absl::Status Finish();

 private:
  const std::string path_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>> stream_;
  bool finished_ = false;
};

// One connection of its own.
class Peer {
 public:
  explicit Peer(const std::string& address, std::string token = "",
                const std::shared_ptr<grpc::ChannelCredentials>& credentials =
                    grpc::InsecureChannelCredentials(),
                grpc::ChannelArguments arguments = {});

  std::unique_ptr<Exchange> Open(const std::string& method) const;
  // Sends one request to the method that it is named after.
  std::unique_ptr<Exchange> Send(const Message& request) const;
  absl::Status Do(const Message& request) const { return Send(request)->Finish(); }

  template <typename Reply>
  absl::StatusOr<Reply> Ask(const Message& request) const {
    const std::unique_ptr<Exchange> exchange = Send(request);
    Reply reply;
    exchange->Read(reply);
    if (absl::Status status = exchange->Finish(); !status.ok()) return status;
    return reply;
  }

  absl::Status Create(const std::string& store, const v1::Spec& spec) const;
  absl::StatusOr<v1::Store> Get(const std::string& store) const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
};

// A request with only its store set.
template <typename Request>
Request About(const std::string& store) {
  Request request;
  request.set_store(store);
  return request;
}

// In bytes, from /proc/PID/status: "VmRSS" for now, "VmHWM" for the peak.
double ProcessMemory(pid_t pid, const std::string& field);

}  // namespace qbound::testing
