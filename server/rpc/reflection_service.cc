#include <google/protobuf/descriptor.pb.h>

#include "grpc/reflection/v1alpha/reflection.pb.h"
#include "server/rpc/routes.h"

namespace qbound {
namespace {

using google::protobuf::FileDescriptor;
using grpc::reflection::v1alpha::ServerReflectionRequest;
using grpc::reflection::v1alpha::ServerReflectionResponse;

void AddWithImports(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
                    ServerReflectionResponse& reply) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto description;
  file.CopyTo(&description);
  file.CopyJsonNameTo(&description);
  reply.mutable_file_descriptor_response()->add_file_descriptor_proto(
      description.SerializeAsString());
  for (int k = 0; k < file.dependency_count(); ++k)
    AddWithImports(*file.dependency(k), added, reply);
}

ServerReflectionResponse Reflect(const ServerReflectionRequest& request, const Routes& routes) {
  ServerReflectionResponse reply;
  *reply.mutable_original_request() = request;
  const auto* pool = google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* file = nullptr;
  if (request.has_file_by_filename()) file = pool->FindFileByName(request.file_by_filename());
  if (request.has_file_containing_symbol()) {
    // The pool loads a file by a top-level name, so a method's service must be looked up first.
    const std::string& symbol = request.file_containing_symbol();
    pool->FindFileContainingSymbol(symbol.substr(0, symbol.rfind('.')));
    file = pool->FindFileContainingSymbol(symbol);
  }
  if (file != nullptr) {
    std::set<const FileDescriptor*> added;
    AddWithImports(*file, added, reply);
  } else if (request.has_list_services()) {
    for (const std::string& name : routes.services()) {
      reply.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (request.has_all_extension_numbers_of_type()) {
    reply.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else {
    reply.mutable_error_response()->set_error_code(grpc::NOT_FOUND);
    reply.mutable_error_response()->set_error_message("the server has no such file or symbol");
  }
  return reply;
}

}  // namespace

// gRPC's own implementation cannot be put behind a token.
void AddReflectionRoutes(Routes& routes) {
  routes.Stream<ServerReflectionRequest>(
      "ServerReflectionInfo", Right::kRead, [&routes](Call& call) {
        for (ServerReflectionRequest request; call.Read(request);)
          call.Write(Reflect(request, routes));
        return absl::OkStatus();
      });
}

}  // namespace qbound
