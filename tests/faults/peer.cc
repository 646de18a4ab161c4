#include "tests/faults/peer.h"

#include <fstream>

#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"
#include "qbound/v1/backup.pb.h"
#include "qbound/v1/log.pb.h"
#include "qbound/v1/model.pb.h"
#include "qbound/v1/policy.pb.h"
#include "qbound/v1/shard.pb.h"
#include "qbound/v1/verify.pb.h"
#include "qbound/v1/version.pb.h"

namespace qbound::testing {

std::vector<const MethodDescriptor*> AllMethods() {
  std::vector<const MethodDescriptor*> methods;
  for (const auto* type :
       {v1::Store::descriptor(), v1::SubmitRequest::descriptor(), v1::ActRequest::descriptor(),
        v1::Selection::descriptor(), v1::Snapshot::descriptor(), v1::Shard::descriptor(),
        v1::DiagnoseRequest::descriptor(), v1::GetPolicyRequest::descriptor(),
        v1::VerifyRequest::descriptor(), grpc::health::v1::HealthCheckRequest::descriptor(),
        grpc::reflection::v1alpha::ServerReflectionRequest::descriptor()}) {
    for (int s = 0; s < type->file()->service_count(); ++s) {
      const auto* service = type->file()->service(s);
      for (int m = 0; m < service->method_count(); ++m) methods.push_back(service->method(m));
    }
  }
  return methods;
}

const MethodDescriptor& Method(const std::string& name) {
  for (const MethodDescriptor* method : AllMethods()) {
    if (method->name() == name || method->input_type()->name() == name) return *method;
  }
  throw std::runtime_error("no method " + name);
}

Exchange::Exchange(const std::shared_ptr<grpc::Channel>& channel, const MethodDescriptor& method,
                   const std::string& token)
    : path_("/" + method.service()->full_name() + "/" + method.name()) {
  using grpc::internal::RpcMethod;
  if (!token.empty()) context_.AddMetadata("authorization", "Bearer " + token);
  context_.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(4));
  stream_.reset(
      grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, grpc::ByteBuffer>::Create(
          channel.get(), RpcMethod(path_.c_str(), RpcMethod::BIDI_STREAMING), &context_));
}

Exchange::~Exchange() {
  if (finished_) return;
  context_.TryCancel();
  Finish().IgnoreError();
}

bool Exchange::WriteBytes(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return stream_->Write(grpc::ByteBuffer(&slice, 1));
}

bool Exchange::Read(Message& reply) {
  grpc::ByteBuffer bytes;
  grpc::Slice slice;
  return stream_->Read(&bytes) && bytes.DumpToSingleSlice(&slice).ok() &&
         reply.ParseFromArray(slice.begin(), static_cast<int>(slice.size()));
}

absl::Status Exchange::Finish() {
  finished_ = true;
  for (grpc::ByteBuffer skipped; stream_->Read(&skipped);) skipped.Clear();
  const grpc::Status status = stream_->Finish();
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

Peer::Peer(const std::string& address, std::string token,
           const std::shared_ptr<grpc::ChannelCredentials>& credentials,
           grpc::ChannelArguments arguments)
    : token_(std::move(token)) {
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  channel_ = grpc::CreateCustomChannel("ipv4:" + address, credentials, arguments);
}

std::unique_ptr<Exchange> Peer::Open(const std::string& method) const {
  return std::make_unique<Exchange>(channel_, Method(method), token_);
}

std::unique_ptr<Exchange> Peer::Send(const Message& request) const {
  std::unique_ptr<Exchange> exchange = Open(request.GetDescriptor()->name());
  exchange->Write(request);
  exchange->EndWrites();
  return exchange;
}

absl::Status Peer::Create(const std::string& store, const v1::Spec& spec) const {
  auto request = About<v1::CreateStoreRequest>(store);
  *request.mutable_spec() = spec;
  return Do(request);
}

absl::StatusOr<v1::Store> Peer::Get(const std::string& store) const {
  const auto reply = Ask<v1::GetStoreResponse>(About<v1::GetStoreRequest>(store));
  if (!reply.ok()) return reply.status();
  return reply->store();
}

double ProcessMemory(pid_t pid, const std::string& field) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field + ":" && status >> kibibytes) return kibibytes * 1024;
  }
  throw std::runtime_error("the process has no " + field);
}

}  // namespace qbound::testing
