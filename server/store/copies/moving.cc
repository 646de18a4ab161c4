#include "server/store/copies/moving.h"

#include "absl/strings/str_format.h"
#include "server/store/inputs.h"
#include "storage/bounded_parse.h"
#include "storage/store_files.h"

namespace qbound {
namespace {

absl::Status BeingMoved(const std::string& name) {
  return absl::UnavailableError(
      absl::StrFormat("store: '%s' is moving to another shard; try again", name));
}

// Closes the store, and has the new home check and keep a copy.
absl::Status SendCopy(Registry& registry, Store& store, const Courier& send) {
  QB_RETURN_IF_ERROR(store.AwaitReady([] { return false; }));
  store.Checkpoint(true);
  registry.membership().SetCopying(store.name(), true);
  store.Close(BeingMoved(store.name()));
  v1::ReceiveStoreRequest request;
  QB_RETURN_IF_ERROR(storage::ReadStoreFiles(
      *registry.host().directory, store.number(), [&](const std::string& kind, std::string bytes) {
        if (registry.host().stopping) return absl::UnavailableError("the server is stopping");
        request.mutable_chunk()->set_file(kind);
        request.mutable_chunk()->set_data(std::move(bytes));
        return send(request);
      }));
  QB_ASSIGN_OR_RETURN(const storage::Record record, store.record());
  request.mutable_check()->set_record(record.SerializeAsString());
  request.mutable_check()->set_transitions(store.log()->size());
  return send(request);
}

absl::Status SendStore(Registry& registry, Store& store, const Courier& send) {
  Membership& membership = registry.membership();
  v1::ReceiveStoreRequest request;
  request.set_store(store.name());
  const absl::Status offered = send(request);
  const bool given = membership.state().given_away.contains(store.name());
  if (given && absl::IsAlreadyExists(offered)) return absl::OkStatus();
  QB_RETURN_IF_ERROR(offered);
  QB_RETURN_IF_ERROR(SendCopy(registry, store, send));
  QB_RETURN_IF_ERROR(membership.GiveAway(store.name(), registry.Names()));
  request.set_serve(true);
  return send(request);
}

absl::StatusOr<storage::Record> CheckCopy(const std::filesystem::path& log_path,
                                          const v1::ReceiveStoreRequest::Check& check) {
  storage::Record record;
  QB_RETURN_IF_ERROR(storage::ParseBounded(check.record(), record));
  QB_RETURN_IF_ERROR(Syllabus::From(record).status());
  QB_ASSIGN_OR_RETURN(const auto log, storage::LogFile::Open(log_path, storage::Access::kWrite));
  if (log->size() != check.transitions()) return absl::DataLossError("the log came incomplete");
  QB_RETURN_IF_ERROR(log->Check([] { return false; }));
  return record;
}

}  // namespace

absl::Status MoveStore(Registry& registry, const std::string& name, const Courier& send) {
  if (!registry.membership().Leaves(name)) {
    return absl::FailedPreconditionError("store: no move under way takes it from this shard");
  }
  return registry.HandOver(name, BeingMoved(name),
                           [&](Store& store) { return SendStore(registry, store, send); });
}

absl::Status ReceiveStore(Registry& registry,
                          const std::function<bool(v1::ReceiveStoreRequest&)>& read,
                          const std::function<void()>& answer) {
  v1::ReceiveStoreRequest request;
  if (!read(request)) return Invalid("store", "is missing");
  const std::string name = request.store();
  const auto given_up = [] { return absl::AbortedError("the sender gave the move up"); };
  const auto files = [&](int64_t number) -> absl::StatusOr<storage::Record> {
    answer();
    const storage::DataDirectory& directory = *registry.host().directory;
    storage::StoreFileWriter writer(directory, number);
    while (read(request) && request.has_chunk()) {
      QB_RETURN_IF_ERROR(writer.Append(request.chunk().file(), request.chunk().data()));
    }
    if (!request.has_check()) return given_up();
    QB_RETURN_IF_ERROR(writer.Sync());
    QB_ASSIGN_OR_RETURN(storage::Record record,
                        CheckCopy(directory.LogPath(number), request.check()));
    answer();
    if (!read(request) || !request.serve()) return given_up();
    return record;
  };
  QB_RETURN_IF_ERROR(registry.TakeOver(name, {.files = files}));
  answer();
  return absl::OkStatus();
}

}  // namespace qbound
