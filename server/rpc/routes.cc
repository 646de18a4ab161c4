#include "server/rpc/routes.h"

#include <grpcpp/support/method_handler.h>

namespace qbound {

// The generated services are made of the same parts.
using grpc::ByteBuffer;
using grpc::internal::BidiStreamingHandler;
using grpc::internal::RpcMethod;
using grpc::internal::RpcMethodHandler;
using grpc::internal::RpcServiceMethod;

// A method is declared in the same file as its request.
const char* Routes::PathOf(const char* method, const Message& request_type) {
  const google::protobuf::FileDescriptor& file = *request_type.GetDescriptor()->file();
  for (int k = 0; k < file.service_count(); ++k) {
    if (file.service(k)->FindMethodByName(method) == nullptr) continue;
    services_.insert(file.service(k)->full_name());
    return paths_.emplace_back("/" + file.service(k)->full_name() + "/" + method).c_str();
  }
  throw std::logic_error(file.name() + " has no method " + method);
}

void Routes::AddUnary(const char* method, Right needed, const Message& request_type,
                      const Message& reply_type,
                      std::function<absl::Status(Call&, const Message&, Message&)> handler) {
  const auto serve = [=, &request_type, &reply_type, handler = std::move(handler)](
                         Routes* self, grpc::ServerContext* context, const ByteBuffer* in,
                         ByteBuffer* out) {
    return self->calls_.Unary(context, method, needed, [&](Call& call) {
      google::protobuf::Arena arena;
      Message& request = *request_type.New(&arena);
      Message& reply = *reply_type.New(&arena);
      QB_RETURN_IF_ERROR(FromWire(*in, request));
      QB_RETURN_IF_ERROR(handler(call, request, reply));
      *out = ToWire(reply);
      return absl::OkStatus();
    });
  };
  AddMethod(
      new RpcServiceMethod(PathOf(method, request_type), RpcMethod::NORMAL_RPC,
                           new RpcMethodHandler<Routes, ByteBuffer, ByteBuffer>(serve, this)));
}

// On the wire, a stream in one direction is a stream in both with one message in the other.
void Routes::AddStream(const char* method, Right needed, const Message& request_type,
                       std::function<absl::Status(Call&)> handler) {
  const auto serve = [=, handler = std::move(handler)](Routes* self, grpc::ServerContext* context,
                                                       RawStream* stream) {
    return self->calls_.Stream(context, stream, method, needed, handler);
  };
  AddMethod(
      new RpcServiceMethod(PathOf(method, request_type), RpcMethod::BIDI_STREAMING,
                           new BidiStreamingHandler<Routes, ByteBuffer, ByteBuffer>(serve, this)));
}

}  // namespace qbound
