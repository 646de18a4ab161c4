#include <google/protobuf/util/time_util.h>

#include "qbound/v1/backup.grpc.pb.h"
#include "server/rpc/services.h"
#include "server/store/copying.h"

namespace qbound {
namespace {

v1::Snapshot ToSnapshot(const storage::SnapshotEntry& entry) {
  v1::Snapshot snapshot;
  snapshot.set_id(entry.id);
  snapshot.set_name(entry.name);
  *snapshot.mutable_created() =
      google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(entry.header.created());
  snapshot.set_transitions(entry.header.transitions());
  for (const auto& part : entry.header.parts()) snapshot.set_bytes(snapshot.bytes() + part.bytes());
  return snapshot;
}

class SnapshotHandlers final : public Handlers<v1::SnapshotService> {
 public:
  using Handlers::Handlers;

  grpc::Status CreateSnapshot(grpc::ServerContext* context,
                              const v1::CreateSnapshotRequest* request,
                              v1::CreateSnapshotResponse* reply) override {
    return OnStore(context, "CreateSnapshot", Right::kWrite, request, [&](Store& store, Call&) {
      QB_ASSIGN_OR_RETURN(const auto entry, store.Snapshot(request->name()));
      *reply->mutable_snapshot() = ToSnapshot(entry);
      return absl::OkStatus();
    });
  }

  grpc::Status ListSnapshots(grpc::ServerContext* context, const v1::ListSnapshotsRequest* request,
                             v1::ListSnapshotsResponse* reply) override {
    return OnStore(context, "ListSnapshots", Right::kRead, request, [&](Store& store, Call&) {
      QB_ASSIGN_OR_RETURN(const auto entries, store.snapshots().List());
      for (const auto& entry : entries) *reply->add_snapshots() = ToSnapshot(entry);
      return absl::OkStatus();
    });
  }

  grpc::Status RestoreSnapshot(grpc::ServerContext* context,
                               const v1::RestoreSnapshotRequest* request,
                               v1::RestoreSnapshotResponse* reply) override {
    return OnStore(
        context, "RestoreSnapshot", Right::kWrite, request, [&](Store& store, Call& call) {
          return Describe(qbound::RestoreSnapshot(call.registry(), store, request->snapshot(),
                                                  request->new_store()),
                          reply);
        });
  }

  grpc::Status DeleteSnapshot(grpc::ServerContext* context,
                              const v1::DeleteSnapshotRequest* request,
                              v1::DeleteSnapshotResponse* /*reply*/) override {
    return OnStore(context, "DeleteSnapshot", Right::kWrite, request, [&](Store& store, Call&) {
      return store.snapshots().Delete(request->snapshot());
    });
  }
};

class BackupHandlers final : public Handlers<v1::BackupService> {
 public:
  using Handlers::Handlers;

  grpc::Status ExportStore(grpc::ServerContext* context, const v1::ExportStoreRequest* request,
                           grpc::ServerWriter<v1::ExportStoreResponse>* stream) override {
    return calls_.Stream(context, "ExportStore", Right::kRead, [&](Call& call) {
      QB_ASSIGN_OR_RETURN(const auto store, call.store(request->store()));
      return qbound::ExportStore(*store, [&](std::string chunk) {
        v1::ExportStoreResponse reply;
        reply.set_chunk(std::move(chunk));
        return call.Write(*stream, reply);
      });
    });
  }

  grpc::Status ImportStore(grpc::ServerContext* context,
                           grpc::ServerReader<v1::ImportStoreRequest>* stream,
                           v1::ImportStoreResponse* reply) override {
    return calls_.Stream(context, "ImportStore", Right::kWrite, [&](Call& call) {
      v1::ImportStoreRequest request;
      bool unread = call.Read(*stream, request);
      const std::string name = request.store();
      const auto next_chunk = [&]() -> std::optional<std::string> {
        if (!std::exchange(unread, false) && !call.Read(*stream, request)) return std::nullopt;
        return std::move(*request.mutable_chunk());
      };
      return Describe(qbound::ImportStore(call.registry(), name, next_chunk), reply);
    });
  }

  grpc::Status Backup(grpc::ServerContext* context, const v1::BackupRequest* request,
                      v1::BackupResponse* reply) override {
    return calls_.Unary(context, "Backup", Right::kWrite, [&](Call& call) {
      QB_ASSIGN_OR_RETURN(*reply,
                          qbound::Backup(call.registry(), request->name(), call.cancelled()));
      return absl::OkStatus();
    });
  }

  grpc::Status SalvageStore(grpc::ServerContext* context, const v1::SalvageStoreRequest* request,
                            v1::SalvageStoreResponse* reply) override {
    return calls_.Unary(context, "SalvageStore", Right::kWrite, [&](Call& call) {
      QB_ASSIGN_OR_RETURN(*reply, Salvage(call.registry(), *request));
      return absl::OkStatus();
    });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSnapshotService(Calls& calls) {
  return std::make_unique<SnapshotHandlers>(calls);
}

std::unique_ptr<grpc::Service> MakeBackupService(Calls& calls) {
  return std::make_unique<BackupHandlers>(calls);
}

}  // namespace qbound
