#include "server/store/copies/salvage.h"

#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"
#include "storage/salvage.h"

namespace qbound {

absl::StatusOr<v1::SalvageStoreResponse> Salvage(Registry& registry,
                                                 const v1::SalvageStoreRequest& request) {
  QB_ASSIGN_OR_RETURN(const std::shared_ptr<Store> damaged, registry.Find(request.store()));
  absl::Status state = damaged->AwaitReady([] { return false; });
  if (state.ok()) return absl::FailedPreconditionError("store: it is not damaged");
  if (!absl::IsDataLoss(state)) return state;
  storage::Record record = damaged->record().value_or(storage::Record());
  if (!record.has_spec()) {
    if (!request.has_spec()) return Invalid("spec", "is needed, as the store's own is damaged");
    *record.mutable_spec() = request.spec();
  }
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(record));

  v1::SalvageStoreResponse report;
  const auto fill = [&](const storage::BatchSink& sink) -> absl::StatusOr<storage::Record> {
    PositionSet excluded;  // at their new positions
    uint64_t position = 0;
    const auto keep = [&](storage::Batch batch) {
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
