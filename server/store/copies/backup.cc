#include "server/store/copies/backup.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"

namespace qbound {
namespace {

// Returns the transitions that were copied.
absl::StatusOr<uint64_t> CopyStore(Store& store, storage::DataDirectory& directory,
                                   const Cancelled& cancelled) {
  // Listed before the log is copied, so that no snapshot is ahead of the copy.
  QB_ASSIGN_OR_RETURN(const auto snapshots, store.snapshots().List());
  absl::StatusOr<uint64_t> transitions;
  Contents contents;
  contents.fill = [&](const storage::BatchSink& sink) -> absl::StatusOr<storage::Record> {
    transitions = store.log()->Copy([&](storage::Batch batch) {
      return cancelled() ? absl::CancelledError("the backup was given up") : sink(std::move(batch));
    });
    QB_RETURN_IF_ERROR(store.Noticing(transitions.status()));
    QB_ASSIGN_OR_RETURN(storage::Record record, store.record());
    QB_ASSIGN_OR_RETURN(contents.pins, store.pins().Copy(record));
    return record;
  };
  QB_ASSIGN_OR_RETURN(const auto entry, WriteStore(directory, store.name(), contents));
  SnapshotKeeper copies(store.name(), directory.SnapshotPath(entry.number));
  for (auto snapshot = snapshots.rbegin(); snapshot != snapshots.rend(); ++snapshot) {
    const auto memory = store.snapshots().Recall(
        snapshot->name.empty() ? std::to_string(snapshot->id) : snapshot->name);
    // One that was pruned meanwhile, or is damaged, is no loss: the log is there.
    if (memory.ok() && memory->header.transitions() <= *transitions) {
      QB_RETURN_IF_ERROR(copies.Keep(snapshot->name, *memory).status());
    }
  }
  return transitions;
}

absl::Status CopyStores(Registry& registry, const std::filesystem::path& folder,
                        const Cancelled& cancelled, v1::BackupResponse& report) {
  QB_ASSIGN_OR_RETURN(const auto directory, storage::DataDirectory::Open(folder));
  for (const auto& store : registry.List()) {
    const absl::Status ready = store->AwaitReady(cancelled);
    const auto copied = ready.ok() ? CopyStore(*store, *directory, cancelled) : ready;
    if (copied.ok()) {
      report.set_stores(report.stores() + 1);
      report.set_transitions(report.transitions() + *copied);
    } else if (store->Describe(false).state() != v1::Store::STATE_DAMAGED) {
      return copied.status();
    } else if (!absl::IsNotFound(copied.status())) {
      report.add_left_out(store->name());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::BackupResponse> Backup(Registry& registry, const std::string& name,
                                          const Cancelled& cancelled, bool replace) {
  namespace fs = std::filesystem;
  static std::mutex one_at_a_time;
  QB_RETURN_IF_ERROR(CheckName("name", name));
  const std::unique_lock lock(one_at_a_time, std::try_to_lock);
  if (!lock) return absl::AbortedError("another backup is running; try again when it is done");
  const Host& host = registry.host();
  const fs::path home = host.options.backup_dir.empty() ? host.directory->path() / "backups"
                                                        : fs::absolute(host.options.backup_dir);
  std::error_code error;
  const bool taken = fs::exists(home / name, error);
  // Opening it shows that no server is using it.
  if (taken && !(replace && fs::exists(home / name / "catalogue.db", error) &&
                 storage::DataDirectory::Open(home / name).ok())) {
    return absl::AlreadyExistsError(
        absl::StrFormat("name: backup '%s' exists; choose another name", name));
  }
  // No backup's own name begins with a dot.
  const fs::path partial = home / ".partial";
  fs::remove_all(partial, error);
  const absl::Cleanup tidy = [&] { fs::remove_all(partial, error); };
  v1::BackupResponse report;
  QB_RETURN_IF_ERROR(CopyStores(registry, partial, cancelled, report));
  // If the server dies between the two, the old one is still there, until this name is next used.
  const fs::path replaced = home / (".replaced-" + name);
  if (taken) {
    fs::remove_all(replaced, error);
    fs::rename(home / name, replaced, error);
  }
  fs::rename(partial, home / name, error);
  if (error) return absl::UnavailableError("cannot name the backup: " + error.message());
  QB_RETURN_IF_ERROR(storage::SyncDirectory(home));
  fs::remove_all(replaced, error);
  report.set_path(home / name);
  LogEvent(Severity::kInfo, "backup made", {{"path", report.path()}, {"stores", report.stores()}});
  return report;
}

}  // namespace qbound
