#include "server/store/copies/restore.h"

#include "server/store/spec/disproofs.h"

namespace qbound {

absl::StatusOr<std::shared_ptr<Store>> RestoreSnapshot(Registry& registry, Store& source,
                                                       const std::string& snapshot,
                                                       const std::string& new_store) {
  QB_ASSIGN_OR_RETURN(Memory memory, source.snapshots().Recall(snapshot));
  const stored::v1::SnapshotHeader header = memory.header;
  Contents contents{.fill = [&](const storage::BatchSink& sink) -> absl::StatusOr<storage::Record> {
    QB_RETURN_IF_ERROR(source.Noticing(source.log()->Copy(sink, header.transitions()).status()));
    // What refuted this declaration since is not in the copied log, but it is still known.
    QB_ASSIGN_OR_RETURN(const storage::Record now, source.record());
    storage::Record record = header.record();
    QB_RETURN_IF_ERROR(InheritRefutations(now, record));
    return record;
  }};
  contents.snapshots.emplace_back("", std::move(memory));
  return registry.Add("new_store", new_store, contents);
}

}  // namespace qbound
