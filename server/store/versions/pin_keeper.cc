#include "server/store/versions/pin_keeper.h"

#include <set>

#include "server/store/inputs.h"
#include "server/store/limits.h"
#include "storage/snapshot_file.h"

namespace qbound {
namespace {

// A change that failed may have left an older one of the same name.
absl::StatusOr<Memory> ReadPin(const std::filesystem::path& path, const std::string& name) {
  QB_ASSIGN_OR_RETURN(auto file, storage::SnapshotFile::Open(path));
  QB_ASSIGN_OR_RETURN(const auto entries, file.List());
  const auto newest = std::ranges::find(entries, name, &storage::SnapshotEntry::name);
  if (newest == entries.end()) return absl::DataLossError(path.string() + " has lost it");
  QB_ASSIGN_OR_RETURN(std::vector<std::string> parts, file.ReadParts(*newest));
  return Memory{newest->header, std::move(parts)};
}

}  // namespace

const Pin* Roster::Find(const std::string& version) const {
  auto found = std::ranges::find(pins, version, &Pin::name);
  if (found == pins.end() && !version.empty()) {
    found =
        std::ranges::find(pins, version, [](const auto& pin) { return pin->header().version(); });
  }
  return found == pins.end() ? nullptr : found->get();
}

size_t Roster::bytes() const {
  size_t bytes = 0;
  for (const auto& pin : pins) bytes += pin->bytes();
  return bytes;
}

void Roster::WriteTo(storage::Record& record) const {
  record.clear_pins();
  for (const auto& pin : pins) record.add_pins(pin->name());
  record.mutable_promoted()->Assign(promoted.begin(), promoted.end());
}

absl::Status CheckPinsOf(const storage::Record& record) {
  std::set<std::string> names;
  for (const std::string& name : record.pins()) {
    QB_RETURN_IF_ERROR(CheckName("pins", name));
    if (!names.insert(name).second) return Invalid("pins", "has a name twice");
  }
  const auto known = [&](const std::string& name) { return name.empty() || names.contains(name); };
  if (record.pins_size() > limits::kPins || record.promoted_size() > limits::kPromotions ||
      !std::ranges::all_of(record.promoted(), known)) {
    return Invalid("pins", "are too many, or lack one that was promoted");
  }
  return absl::OkStatus();
}

absl::Status WritePins(const std::filesystem::path& path, const std::vector<StoredPin>& pins) {
  if (pins.empty()) return absl::OkStatus();
  QB_ASSIGN_OR_RETURN(auto file, storage::SnapshotFile::Open(path));
  for (const auto& [name, memory] : pins) {
    QB_RETURN_IF_ERROR(file.Write(name, memory.header, memory.parts).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<StoredPin>> ReadPins(const std::filesystem::path& path,
                                                const storage::Record& record) {
  std::vector<StoredPin> pins;
  for (const std::string& name : record.pins()) {
    absl::StatusOr<Memory> memory = ReadPin(path, name);
    if (absl::IsDataLoss(memory.status())) continue;
    QB_RETURN_IF_ERROR(memory.status());
    pins.emplace_back(name, *std::move(memory));
  }
  return pins;
}

// Deletes what the roster does not name. What fails is tried again after the next change.
void PinKeeper::Sweep(const Roster& roster) const {
  if (roster.pins.empty()) return storage::RemoveDatabase(path_);
  auto file = storage::SnapshotFile::Open(path_);
  const auto entries = file.ok() ? file->List() : file.status();
  if (!entries.ok()) return;
  std::set<std::string> wanted;
  for (const auto& pin : roster.pins) wanted.insert(pin->name());
  for (const storage::SnapshotEntry& entry : *entries) {
    if (wanted.erase(entry.name) == 0) file->Delete(entry.id).IgnoreError();
  }
}

absl::Status PinKeeper::Load(const storage::Record& record) {
  const std::lock_guard changing(changing_);
  Roster loaded{.promoted = {record.promoted().begin(), record.promoted().end()}};
  for (const std::string& name : record.pins()) {
    const absl::StatusOr<Memory> memory = ReadPin(path_, name);
    if (!memory.ok() && !absl::IsDataLoss(memory.status())) return memory.status();
    loaded.pins.push_back(std::make_shared<Pin>(host_, name, memory));
  }
  Publish(std::move(loaded));
  return absl::OkStatus();
}

std::shared_ptr<const Roster> PinKeeper::roster() const {
  const std::lock_guard lock(mutex_);
  return roster_;
}

std::function<size_t()> PinKeeper::Meter() const {
  return [bytes = bytes_] { return bytes->load(); };
}

void PinKeeper::Publish(Roster roster) {
  *bytes_ = roster.bytes();
  // The old one may be large, so it is freed after the lock.
  std::shared_ptr<const Roster> other = std::make_shared<Roster>(std::move(roster));
  const std::lock_guard lock(mutex_);
  roster_.swap(other);
}

absl::Status PinKeeper::Apply(const Change& change) {
  const std::lock_guard changing(changing_);
  if (closed_) return absl::NotFoundError("store: it was deleted");
  Roster next = *roster();
  std::vector<StoredPin> fresh;
  QB_RETURN_IF_ERROR(change(next, fresh));
  const absl::Status written = WritePins(path_, fresh);
  if (absl::IsDataLoss(written)) {
    return absl::DataLossError(
        absl::StrCat(written.message(), "; unpin all versions to begin that file again"));
  }
  QB_RETURN_IF_ERROR(written);
  QB_RETURN_IF_ERROR(commit_(next));
  Sweep(next);
  Publish(std::move(next));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<StoredPin>> PinKeeper::Copy(storage::Record& record) {
  const std::lock_guard changing(changing_);
  if (closed_) return absl::NotFoundError("store: it was deleted");
  roster()->WriteTo(record);
  return ReadPins(path_, record);
}

void PinKeeper::Close() {
  const std::lock_guard changing(changing_);
  closed_ = true;
}

}  // namespace qbound
