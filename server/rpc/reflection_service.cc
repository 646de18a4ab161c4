#include <google/protobuf/descriptor.pb.h>

#include "grpc/health/v1/health.grpc.pb.h"
#include "grpc/reflection/v1alpha/reflection.grpc.pb.h"
#include "qbound/v1/backup.grpc.pb.h"
#include "qbound/v1/learning.grpc.pb.h"
#include "qbound/v1/log.grpc.pb.h"
#include "qbound/v1/policy.grpc.pb.h"
#include "qbound/v1/store.grpc.pb.h"
#include "server/rpc/services.h"

namespace qbound {
namespace {

using google::protobuf::FileDescriptor;
using grpc::reflection::v1alpha::ServerReflection;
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

ServerReflectionResponse Reflect(const ServerReflectionRequest& request) {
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
    for (const char* name :
         {grpc::health::v1::Health::service_full_name(), ServerReflection::service_full_name(),
          v1::BackupService::service_full_name(), v1::LearningService::service_full_name(),
          v1::LogService::service_full_name(), v1::PolicyService::service_full_name(),
          v1::SnapshotService::service_full_name(), v1::StoreService::service_full_name()}) {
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

// gRPC's own implementation cannot be put behind a token.
class ReflectionHandlers final : public Handlers<ServerReflection> {
 public:
  using Handlers::Handlers;

  grpc::Status ServerReflectionInfo(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<ServerReflectionResponse, ServerReflectionRequest>* stream)
      override {
    return calls_.Stream(context, "ServerReflectionInfo", Right::kRead, [&](Call& call) {
      for (ServerReflectionRequest request; call.Read(*stream, request);) {
        call.Write(*stream, Reflect(request));
      }
      return absl::OkStatus();
    });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeReflectionService(Calls& calls) {
  return std::make_unique<ReflectionHandlers>(calls);
}

}  // namespace qbound
