#include "server/store/copies/snapshot_keeper.h"

#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"
#include "server/store/limits.h"

namespace qbound {

using storage::SnapshotEntry;
using storage::SnapshotFile;

absl::StatusOr<SnapshotFile> SnapshotKeeper::OpenFile() const {
  if (closed_) return absl::NotFoundError(absl::StrFormat("store: '%s' was deleted", store_));
  return SnapshotFile::Open(path_);
}

absl::StatusOr<SnapshotEntry> SnapshotKeeper::Keep(const std::string& name, const Memory& memory) {
  if (!name.empty()) QB_RETURN_IF_ERROR(CheckName("name", name));
  const std::lock_guard lock(mutex_);
  absl::StatusOr<SnapshotEntry> written = Write(name, memory);
  if (!absl::IsDataLoss(written.status())) return written;
  LogEvent(Severity::kWarning, "snapshots set aside",
           {{"store", store_}, {"why", written.status().message()}});
  storage::SetDatabaseAside(path_);
  return Write(name, memory);
}

absl::StatusOr<SnapshotEntry> SnapshotKeeper::Write(const std::string& name, const Memory& memory) {
  QB_ASSIGN_OR_RETURN(SnapshotFile file, OpenFile());
  QB_ASSIGN_OR_RETURN(const std::vector<SnapshotEntry> entries, file.List());
  if (!name.empty() && std::ranges::contains(entries, name, &SnapshotEntry::name)) {
    return absl::AlreadyExistsError(
        absl::StrFormat("name: snapshot '%s' exists; delete it, or choose another name", name));
  }
  const auto named = std::ssize(entries) - std::ranges::count(entries, "", &SnapshotEntry::name);
  if (!name.empty() && named >= limits::kNamedSnapshots) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("name: the store has %d named snapshots, the limit; delete one", named));
  }
  return file.Write(name, memory.header, memory.parts);
}

absl::StatusOr<std::vector<SnapshotEntry>> SnapshotKeeper::List() {
  const std::lock_guard lock(mutex_);
  QB_ASSIGN_OR_RETURN(SnapshotFile file, OpenFile());
  return file.List();
}

absl::StatusOr<SnapshotEntry> SnapshotKeeper::Find(SnapshotFile& file,
                                                   const std::string& snapshot) const {
  QB_RETURN_IF_ERROR(CheckName("snapshot", snapshot));
  QB_ASSIGN_OR_RETURN(const std::vector<SnapshotEntry> entries, file.List());
  auto found = std::ranges::find(entries, snapshot, &SnapshotEntry::name);
  if (found == entries.end()) {
    found = std::ranges::find(entries, snapshot,
                              [](const SnapshotEntry& entry) { return std::to_string(entry.id); });
  }
  if (found != entries.end()) return *found;
  return absl::NotFoundError(absl::StrFormat(
      "snapshot: store '%s' has none named or numbered '%s'; list them", store_, snapshot));
}

absl::StatusOr<Memory> SnapshotKeeper::Recall(const std::string& snapshot) {
  const std::lock_guard lock(mutex_);
  QB_ASSIGN_OR_RETURN(SnapshotFile file, OpenFile());
  QB_ASSIGN_OR_RETURN(const SnapshotEntry entry, Find(file, snapshot));
  QB_ASSIGN_OR_RETURN(std::vector<std::string> parts, file.ReadParts(entry));
  return Memory{entry.header, std::move(parts)};
}

absl::Status SnapshotKeeper::Delete(const std::string& snapshot) {
  const std::lock_guard lock(mutex_);
  QB_ASSIGN_OR_RETURN(SnapshotFile file, OpenFile());
  QB_ASSIGN_OR_RETURN(const SnapshotEntry entry, Find(file, snapshot));
  return file.Delete(entry.id);
}

absl::StatusOr<std::optional<Memory>> SnapshotKeeper::Newest(const Syllabus& syllabus,
                                                             uint64_t transitions) {
  const auto pass_over = [this](const absl::Status& why) {
    LogEvent(Severity::kWarning, "snapshot passed over",
             {{"store", store_}, {"why", why.message()}});
    return std::nullopt;
  };
  const std::lock_guard lock(mutex_);
  absl::StatusOr<SnapshotFile> file = OpenFile();
  const auto entries = file.ok() ? file->List() : file.status();
  if (!entries.ok()) return pass_over(entries.status());
  for (const SnapshotEntry& entry : *entries) {
    if (entry.header.transitions() > transitions) {
      return absl::DataLossError(absl::StrFormat("the log has lost transitions %d to at least %d",
                                                 transitions, entry.header.transitions() - 1));
    }
    if (!syllabus.TeachesAs(entry.header.record())) continue;
    absl::StatusOr<std::vector<std::string>> parts = file->ReadParts(entry);
    if (parts.ok()) return Memory{entry.header, *std::move(parts)};
    pass_over(parts.status());
  }
  return std::nullopt;
}

void SnapshotKeeper::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

}  // namespace qbound
