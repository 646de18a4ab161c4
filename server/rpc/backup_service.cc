#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_format.h"
#include "qbound/v1/backup.pb.h"
#include "server/rpc/fleet.h"
#include "server/rpc/routes.h"
#include "server/store/copies/backup.h"
#include "server/store/copies/export.h"
#include "server/store/copies/restore.h"
#include "server/store/copies/salvage.h"
#include "server/store/inputs.h"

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

absl::Status OnCreateSnapshot(Call&, Store& store, const v1::CreateSnapshotRequest& request,
                              v1::CreateSnapshotResponse& reply) {
  QB_ASSIGN_OR_RETURN(const auto entry, store.Snapshot(request.name()));
  *reply.mutable_snapshot() = ToSnapshot(entry);
  return absl::OkStatus();
}

absl::Status OnListSnapshots(Call&, Store& store, const v1::ListSnapshotsRequest&,
                             v1::ListSnapshotsResponse& reply) {
  QB_ASSIGN_OR_RETURN(const auto entries, store.snapshots().List());
  for (const auto& entry : entries) *reply.add_snapshots() = ToSnapshot(entry);
  return absl::OkStatus();
}

absl::Status OnAnotherShard(const Registry& registry, const std::string& name) {
  for (uint32_t k = 1; k < 16 * kMostShards; ++k) {
    const std::string other = absl::StrCat(name, "-", k);
    if (!absl::IsNotFound(registry.Find(other).status())) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "new_store: '%s' belongs on another shard than the snapshot; '%s' would do", name, other));
  }
  return absl::FailedPreconditionError("new_store: belongs on another shard than the snapshot");
}

absl::Status OnRestoreSnapshot(Call& call, Store& store, const v1::RestoreSnapshotRequest& request,
                               v1::RestoreSnapshotResponse& reply) {
  if (call.registry().Elsewhere(request.new_store())) {
    QB_RETURN_IF_ERROR(CheckName("new_store", request.new_store()));
    return OnAnotherShard(call.registry(), request.new_store());
  }
  return Describe(RestoreSnapshot(call.registry(), store, request.snapshot(), request.new_store()),
                  reply);
}

absl::Status OnDeleteSnapshot(Call&, Store& store, const v1::DeleteSnapshotRequest& request,
                              v1::DeleteSnapshotResponse&) {
  return store.snapshots().Delete(request.snapshot());
}

absl::Status OnExportStore(Call& call, const v1::ExportStoreRequest& request) {
  QB_ASSIGN_OR_RETURN(const auto store, call.store(request.store()));
  return ExportStore(*store, [&](std::string chunk) {
    v1::ExportStoreResponse reply;
    reply.set_chunk(std::move(chunk));
    return call.Write(reply);
  });
}

absl::Status OnImportStore(Call& call) {
  v1::ImportStoreRequest request;
  bool unread = call.Read(request);
  const std::string name = unread ? request.store() : "";
  const auto next_chunk = [&]() -> std::optional<std::string> {
    if (!std::exchange(unread, false) && !call.Read(request)) return std::nullopt;
    return std::move(*request.mutable_chunk());
  };
  v1::ImportStoreResponse reply;
  QB_RETURN_IF_ERROR(Describe(ImportStore(call.registry(), name, next_chunk), reply));
  call.Write(reply);
  return absl::OkStatus();
}

absl::Status OnBackup(Call& call, const v1::BackupRequest& request, v1::BackupResponse& reply) {
  if (IsForWholeFleet(call)) return BackUpFleet(call, request, reply);
  const Membership& membership = call.registry().membership();
  // Or an empty disk would replace the backup that can mend it.
  if (const auto state = membership.state();
      membership.sharded() && (state.to == 0 || state.from != state.to)) {
    return absl::FailedPreconditionError("the fleet is changing; finish qbound reshard first");
  }
  QB_ASSIGN_OR_RETURN(reply,
                      Backup(call.registry(), request.name(), call.cancelled(), request.replace()));
  return absl::OkStatus();
}

absl::Status OnSalvageStore(Call& call, const v1::SalvageStoreRequest& request,
                            v1::SalvageStoreResponse& reply) {
  QB_ASSIGN_OR_RETURN(reply, Salvage(call.registry(), request));
  return absl::OkStatus();
}

}  // namespace

void AddBackupRoutes(Routes& routes) {
  routes.Unary("CreateSnapshot", Right::kWrite, OnCreateSnapshot);
  routes.Unary("ListSnapshots", Right::kRead, OnListSnapshots);
  routes.Unary("RestoreSnapshot", Right::kWrite, OnRestoreSnapshot);
  routes.Unary("DeleteSnapshot", Right::kWrite, OnDeleteSnapshot);
  routes.Download("ExportStore", Right::kRead, OnExportStore);
  routes.Stream<v1::ImportStoreRequest>("ImportStore", Right::kWrite, OnImportStore);
  routes.Unary("Backup", Right::kWrite, OnBackup);
  routes.Unary("SalvageStore", Right::kWrite, OnSalvageStore);
}

}  // namespace qbound
