#include "qbound/v1/store.grpc.pb.h"
#include "server/rpc/services.h"

namespace qbound {
namespace {

class StoreHandlers final : public Handlers<v1::StoreService> {
 public:
  using Handlers::Handlers;

  grpc::Status CreateStore(grpc::ServerContext* context, const v1::CreateStoreRequest* request,
                           v1::CreateStoreResponse* reply) override {
    return calls_.Unary(context, "CreateStore", Right::kWrite, [&](Call& call) {
      QB_RETURN_IF_ERROR(call.registry().Create(request->store(), request->spec()).status());
      return Describe(call.store(request->store()), reply);
    });
  }

  grpc::Status GetStore(grpc::ServerContext* context, const v1::GetStoreRequest* request,
                        v1::GetStoreResponse* reply) override {
    return calls_.Unary(context, "GetStore", Right::kRead, [&](Call& call) {
      const auto store = call.registry().Find(request->store());
      // A damaged store has a status too.
      if (store.ok()) (*store)->AwaitReady(call.cancelled()).IgnoreError();
      return Describe(store, reply);
    });
  }

  grpc::Status ListStores(grpc::ServerContext* context, const v1::ListStoresRequest* /*request*/,
                          v1::ListStoresResponse* reply) override {
    return calls_.Unary(context, "ListStores", Right::kRead, [&](Call& call) {
      for (const auto& store : call.registry().List())
        *reply->add_stores() = store->Describe(false);
      return absl::OkStatus();
    });
  }

  grpc::Status UpdateStore(grpc::ServerContext* context, const v1::UpdateStoreRequest* request,
                           v1::UpdateStoreResponse* reply) override {
    return OnStore(context, "UpdateStore", Right::kWrite, request, [&](Store& store, Call&) {
      const auto replace_spec = [&](storage::Record& record) {
        *record.mutable_spec() = request->spec();
        return absl::OkStatus();
      };
      return Describe(store.Revise(replace_spec), store, reply);
    });
  }

  grpc::Status DeleteStore(grpc::ServerContext* context, const v1::DeleteStoreRequest* request,
                           v1::DeleteStoreResponse* /*reply*/) override {
    return calls_.Unary(context, "DeleteStore", Right::kWrite,
                        [&](Call& call) { return call.registry().Delete(request->store()); });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeStoreService(Calls& calls) {
  return std::make_unique<StoreHandlers>(calls);
}

}  // namespace qbound
