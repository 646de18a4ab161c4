#include "server/store/contents.h"

#include "server/store/copies/snapshot_keeper.h"
#include "server/store/versions/pin_keeper.h"

namespace qbound {
namespace {

constexpr size_t kBytesACommit = 4 << 20;

absl::StatusOr<storage::Record> WriteFiles(storage::DataDirectory& directory, int64_t number,
                                           const Contents& contents) {
  QB_ASSIGN_OR_RETURN(const auto log,
                      storage::LogFile::Open(directory.LogPath(number), storage::Access::kCreate));
  std::vector<storage::Batch> batches;
  size_t bytes = 0;
  QB_ASSIGN_OR_RETURN(storage::Record record, contents.fill([&](storage::Batch batch) {
    bytes += batch.rows().size() + sizeof batch;
    batches.push_back(std::move(batch));
    if (bytes < kBytesACommit) return absl::OkStatus();
    bytes = 0;
    std::vector<storage::Batch> full = std::exchange(batches, {});
    return log->Adopt(full);
  }));
  QB_RETURN_IF_ERROR(log->Adopt(batches));
  // An exclusion past the log's end would hit transitions that have yet to come.
  PositionSet future;
  future.Append(log->size(), std::numeric_limits<uint64_t>::max());
  *record.mutable_exclusions() = PositionSet(record.exclusions()).Without(future).ToRuns();
  SnapshotKeeper keeper("", directory.SnapshotPath(number));
  for (const auto& [name, memory] : contents.snapshots) {
    QB_RETURN_IF_ERROR(keeper.Keep(name, memory).status());
  }
  QB_RETURN_IF_ERROR(WritePins(directory.PinPath(number), contents.pins));
  return record;
}

}  // namespace

absl::StatusOr<storage::DataDirectory::Entry> WriteStore(storage::DataDirectory& directory,
                                                         const std::string& name,
                                                         const Contents& contents) {
  QB_ASSIGN_OR_RETURN(const int64_t number, directory.Reserve());
  const absl::StatusOr<storage::Record> record =
      contents.files ? contents.files(number) : WriteFiles(directory, number, contents);
  if (!record.ok()) {
    directory.Purge(number);
    return record.status();
  }
  // A commit that reports an error may have landed, so the files are left to the next start.
  QB_RETURN_IF_ERROR(directory.Put(number, name, *record));
  return storage::DataDirectory::Entry{number, name, record};
}

}  // namespace qbound
