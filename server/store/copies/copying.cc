#include "server/store/copies/copying.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"
#include "server/store/spec/disproofs.h"
#include "server/store/versions/pin_pieces.h"
#include "storage/salvage.h"

namespace qbound {
namespace {

using storage::Batch;
using storage::BatchSink;
using storage::Record;
using stored::v1::ExportEntry;

// Below the 4 MiB that a gRPC client takes by default.
constexpr size_t kExportChunk = 1 << 20;

// Returns the transitions that were copied.
absl::StatusOr<uint64_t> CopyStore(Store& store, storage::DataDirectory& directory,
                                   const Cancelled& cancelled) {
  // Listed before the log is copied, so that no snapshot is ahead of the copy.
  QB_ASSIGN_OR_RETURN(const auto snapshots, store.snapshots().List());
  absl::StatusOr<uint64_t> transitions;
  Contents contents;
  contents.fill = [&](const BatchSink& sink) -> absl::StatusOr<Record> {
    transitions = store.log()->Copy([&](Batch batch) {
      return cancelled() ? absl::CancelledError("the backup was given up") : sink(std::move(batch));
    });
    QB_RETURN_IF_ERROR(store.Noticing(transitions.status()));
    QB_ASSIGN_OR_RETURN(Record record, store.record());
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

// What a restart would go on from, if the log alone cannot stand in for it.
absl::StatusOr<std::optional<Memory>> SnapshotToCarry(Store& store, const Syllabus& syllabus) {
  if (store.log()->dropped() == 0) return std::nullopt;
  return store.snapshots().Newest(syllabus, std::numeric_limits<uint64_t>::max());
}

}  // namespace

absl::StatusOr<std::shared_ptr<Store>> RestoreSnapshot(Registry& registry, Store& source,
                                                       const std::string& snapshot,
                                                       const std::string& new_store) {
  QB_ASSIGN_OR_RETURN(Memory memory, source.snapshots().Recall(snapshot));
  const stored::v1::SnapshotHeader header = memory.header;
  Contents contents{.fill = [&](const BatchSink& sink) -> absl::StatusOr<Record> {
    QB_RETURN_IF_ERROR(source.Noticing(source.log()->Copy(sink, header.transitions()).status()));
    // What refuted this declaration since is not in the copied log, but it is still known.
    QB_ASSIGN_OR_RETURN(const Record now, source.record());
    Record record = header.record();
    QB_RETURN_IF_ERROR(InheritRefutations(now, record));
    return record;
  }};
  contents.snapshots.emplace_back("", std::move(memory));
  return registry.Add("new_store", new_store, contents);
}

absl::Status ExportStore(Store& store, const std::function<bool(std::string)>& write) {
  std::string pending(storage::kExportMagic);
  const auto put = [&](const ExportEntry& entry) {
    pending += storage::FrameExportEntry(entry);
    size_t sent = 0;
    while (pending.size() - sent >= (entry.has_transitions() ? 1 : kExportChunk)) {
      if (!write(pending.substr(sent, kExportChunk)))
        return absl::CancelledError("the reader left");
      sent = std::min(pending.size(), sent + kExportChunk);
    }
    pending.erase(0, sent);
    return absl::OkStatus();
  };
  // Read first, so that neither the record's refutation nor the log is older than it.
  const std::shared_ptr<const Syllabus> syllabus = store.view()->syllabus;
  QB_ASSIGN_OR_RETURN(std::optional<Memory> snapshot, SnapshotToCarry(store, *syllabus));
  ExportEntry entry;
  QB_ASSIGN_OR_RETURN(*entry.mutable_record(), store.record());
  QB_ASSIGN_OR_RETURN(auto pins, store.pins().Copy(*entry.mutable_record()));
  if (snapshot && syllabus->TeachesAs(entry.record())) pins.emplace_back("", *std::move(snapshot));
  QB_RETURN_IF_ERROR(put(entry));
  const absl::StatusOr<uint64_t> transitions = store.log()->Copy([&](Batch batch) {
    *entry.mutable_batch() = std::move(batch);
    return put(entry);
  });
  QB_RETURN_IF_ERROR(store.Noticing(transitions.status()));
  QB_RETURN_IF_ERROR(ExportPins(pins, put));
  entry.set_transitions(*transitions);
  return put(entry);
}

absl::StatusOr<Record> ReadExport(storage::ExportReader& reader, const BatchSink& sink,
                                  size_t pin_bytes, std::vector<StoredPin>& pins) {
  const auto malformed = [] {
    return Invalid("chunk", "the export's entries do not fit together, so nothing was imported");
  };
  QB_ASSIGN_OR_RETURN(const ExportEntry head, reader.Next());
  if (!head.has_record()) return malformed();
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(head.record()));
  QB_RETURN_IF_ERROR(CheckPinsOf(head.record()));
  bool has_batches = false;
  for (uint64_t transitions = 0;;) {
    QB_ASSIGN_OR_RETURN(ExportEntry entry, reader.Next());
    if (entry.has_transitions() && entry.transitions() == transitions && reader.AtEnd()) {
      for (const auto& [name, memory] : pins) {
        if (name.empty() && (memory.header.transitions() > transitions ||
                             !syllabus->TeachesAs(memory.header.record()))) {
          return malformed();
        }
      }
      return head.record();
    }
    if (entry.has_pin()) {
      QB_RETURN_IF_ERROR(ImportPinPiece(entry.pin(), head.record(), pin_bytes, pins));
      continue;
    }
    const Batch& batch = entry.batch();
    if (IsWellFormedStub(batch)) {
      // The origin comes first and once, and then the clients' stubs.
      if (has_batches || (transitions == 0) != (batch.first() > 0) ||
          (transitions == 0) != batch.client_id().empty()) {
        return malformed();
      }
      transitions += batch.first();
    } else {
      if (batch.first() != transitions || !IsWellFormed(batch, syllabus->space()))
        return malformed();
      transitions += batch.count();
      has_batches = true;
    }
    QB_RETURN_IF_ERROR(sink(std::move(*entry.mutable_batch())));
  }
}

absl::StatusOr<std::shared_ptr<Store>> ImportStore(Registry& registry, const std::string& name,
                                                   storage::ExportReader::Source source) {
  storage::ExportReader reader(std::move(source));
  Contents contents;
  contents.fill = [&](const BatchSink& sink) {
    std::vector<StoredPin> carried;
    auto record = ReadExport(reader, sink, registry.host().options.server_memory / 2, carried);
    for (StoredPin& one : carried) {
      (one.first.empty() ? contents.snapshots : contents.pins).push_back(std::move(one));
    }
    return record;
  };
  return registry.Add("store", name, contents);
}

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
  const fs::path replaced = home / ".replaced";
  fs::remove_all(replaced, error);
  if (taken) fs::rename(home / name, replaced, error);
  fs::rename(partial, home / name, error);
  if (error) return absl::UnavailableError("cannot name the backup: " + error.message());
  QB_RETURN_IF_ERROR(storage::SyncDirectory(home));
  fs::remove_all(replaced, error);
  report.set_path(home / name);
  LogEvent(Severity::kInfo, "backup made", {{"path", report.path()}, {"stores", report.stores()}});
  return report;
}

absl::StatusOr<v1::SalvageStoreResponse> Salvage(Registry& registry,
                                                 const v1::SalvageStoreRequest& request) {
  QB_ASSIGN_OR_RETURN(const std::shared_ptr<Store> damaged, registry.Find(request.store()));
  const absl::Status state = damaged->AwaitReady([] { return false; });
  if (state.ok()) return absl::FailedPreconditionError("store: it is not damaged");
  if (!absl::IsDataLoss(state)) return state;
  Record record = damaged->record().value_or(Record());
  if (!record.has_spec()) {
    if (!request.has_spec()) return Invalid("spec", "is needed, as the store's own is damaged");
    *record.mutable_spec() = request.spec();
  }
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(record));

  v1::SalvageStoreResponse report;
  const auto fill = [&](const BatchSink& sink) -> absl::StatusOr<Record> {
    PositionSet excluded;  // at their new positions
    uint64_t position = 0;
    const auto keep = [&](Batch batch) {
      if (storage::IsStub(batch)) {
        if (batch.first() > 0) {
          // Dropped positions keep their numbers, and pins may depend on their exclusion.
          PositionSet later;
          later.Append(position = batch.first(), std::numeric_limits<uint64_t>::max());
          excluded = syllabus->excluded.Without(later);
        }
        return sink(std::move(batch));
      }
      if (!IsWellFormed(batch, syllabus->space())) {
        return Invalid("spec", "must have as many axes as the log's transitions");
      }
      for (uint64_t k = 0; k < batch.count(); ++k, ++position) {
        if (syllabus->excluded.Contains(batch.first() + k)) excluded.Append(position, position + 1);
      }
      return sink(std::move(batch));
    };
    QB_ASSIGN_OR_RETURN(
        const auto lost,
        storage::SalvageLog(registry.host().directory->LogPath(damaged->number()), keep));
    report.mutable_lost()->Add(lost.begin(), lost.end());
    *record.mutable_exclusions() = excluded.ToRuns();
    if (record.has_refutation() && !lost.empty()) record.mutable_refutation()->clear_positions();
    return record;
  };
  // A snapshot is a witness to how long the log once was.
  uint64_t once = 0;
  for (const auto& entry :
       damaged->snapshots().List().value_or(std::vector<storage::SnapshotEntry>())) {
    once = std::max(once, entry.header.transitions());
  }
  const auto pin_path = registry.host().directory->PinPath(damaged->number());
  QB_ASSIGN_OR_RETURN(auto pins, ReadPins(pin_path, record));
  std::error_code error;
  const bool loses_pins = !damaged->record().ok() && std::filesystem::exists(pin_path, error);
  QB_ASSIGN_OR_RETURN(const std::shared_ptr<Store> store,
                      registry.Replace(damaged, {.fill = fill, .pins = std::move(pins)}));
  *report.mutable_store() = store->Describe(true);
  if (const uint64_t kept = report.store().transitions(); report.lost().empty() && kept < once) {
    report.add_lost(absl::StrFormat("transitions %d to at least %d", kept, once - 1));
  }
  if (loses_pins) report.add_lost("its pins, so the latest version is live");
  LogEvent(Severity::kWarning, "store salvaged",
           {{"store", store->name()}, {"transitions", report.store().transitions()}});
  return report;
}

}  // namespace qbound
