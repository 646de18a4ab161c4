#include "server/store/copies/export.h"

#include "server/store/copies/pin_pieces.h"
#include "server/store/inputs.h"

namespace qbound {
namespace {

using storage::Batch;
using storage::BatchSink;
using storage::Record;
using stored::v1::ExportEntry;

// Below the 4 MiB that a gRPC client takes by default.
constexpr size_t kExportChunk = 1 << 20;

// What a restart would go on from, if the log alone cannot stand in for it.
absl::StatusOr<std::optional<Memory>> SnapshotToCarry(Store& store, const Syllabus& syllabus) {
  if (store.log()->dropped() == 0) return std::nullopt;
  return store.snapshots().Newest(syllabus, std::numeric_limits<uint64_t>::max());
}

}  // namespace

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

}  // namespace qbound
