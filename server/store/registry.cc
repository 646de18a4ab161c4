#include "server/store/registry.h"

#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"
#include "server/store/spec/axes.h"

namespace qbound {
namespace {

constexpr std::chrono::seconds kCheckpointTick{1};
constexpr std::chrono::seconds kRecoveryTick{2};
// An import holds its name for as long as its sender likes.
constexpr std::chrono::seconds kLongestClaimWait{5};

}  // namespace

// Gives one caller at a time the right to change what a name stands for.
class Registry::Claim {
 public:
  Claim(Registry& registry, std::string name, Clock::duration patience = kLongestClaimWait)
      : registry_(registry), name_(std::move(name)) {
    std::unique_lock lock(registry_.mutex_);
    held_ = registry_.released_.wait_for(
        lock, patience, [this] { return registry_.claimed_.insert(name_).second; });
  }

  ~Claim() {
    const std::lock_guard lock(registry_.mutex_);
    if (held_) registry_.claimed_.erase(name_);
    registry_.released_.notify_all();
  }

  absl::Status status() const {
    if (held_) return absl::OkStatus();
    return absl::UnavailableError(absl::StrFormat(
        "store: '%s' is being made, moved or deleted by another call; try again", name_));
  }

 private:
  Registry& registry_;
  std::string name_;
  bool held_ = false;
};

absl::StatusOr<std::unique_ptr<Registry>> Registry::Open(const std::filesystem::path& data_dir,
                                                         const HostOptions& options) {
  QB_ASSIGN_OR_RETURN(auto directory, storage::DataDirectory::Open(data_dir));
  QB_ASSIGN_OR_RETURN(auto entries, directory->List());
  QB_ASSIGN_OR_RETURN(auto membership, Membership::Open(directory->path(), options.shard));
  std::unique_ptr<Registry> registry(new Registry(options, std::move(directory)));
  registry->membership_ = std::move(membership);
  for (storage::DataDirectory::Entry& entry : entries) {
    const auto store = std::make_shared<Store>(registry->host_, std::move(entry));
    registry->stores_[store->name()] = store;
    registry->host_.loaders.Post([store] { store->Load(); });
  }
  registry->ScheduleCheckpoints();
  registry->ScheduleRecovery();
  return registry;
}

Registry::~Registry() {
  host_.stopping = true;
  for (WorkerPool* pool :
       {&host_.loaders, &host_.checkers, &host_.chores, &host_.writers, &host_.learners}) {
    pool->Stop();
  }
}

void Registry::ScheduleCheckpoints() {
  const auto tick = std::min<Clock::duration>(kCheckpointTick, host_.options.snapshot_interval);
  host_.chores.Post(
      [this] {
        // The other thread of the pool goes on while this one writes a large snapshot.
        ScheduleCheckpoints();
        for (const auto& store : List()) store->Checkpoint(false);
      },
      Clock::now() + tick);
}

// A store that a full or failing disk kept from opening comes up once the disk works.
void Registry::ScheduleRecovery() {
  host_.chores.Post(
      [this] {
        for (const auto& store : List()) {
          if (store->loading()) continue;
          const absl::Status state = store->AwaitReady([] { return true; });
          if (!absl::IsUnavailable(state) && !absl::IsResourceExhausted(state)) continue;
          const Claim claim(*this, store->name(), {});
          if (claim.status().ok() && Held(store->name()) == store) Reopen(*store);
        }
        ScheduleRecovery();
      },
      Clock::now() + kRecoveryTick);
}

// The caller has claimed the name. A deletion that reported an error may have landed, and the next
// start would then remove all that the store had acknowledged since, so the catalogue decides.
void Registry::Reopen(const Store& down) {
  const auto entries = host_.directory->List();
  if (!entries.ok() || host_.stopping) return;
  std::shared_ptr<Store> store;
  if (std::ranges::contains(*entries, down.number(), &storage::DataDirectory::Entry::number)) {
    store = std::make_shared<Store>(
        host_, storage::DataDirectory::Entry{down.number(), down.name(), down.record()});
    store->Load();
  }
  const std::lock_guard lock(mutex_);
  if (store) {
    stores_[down.name()] = store;
  } else {
    stores_.erase(down.name());
  }
}

absl::StatusOr<std::shared_ptr<Store>> Registry::Find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = stores_.find(name);
  const bool held = found != stores_.end();
  if (!held) QB_RETURN_IF_ERROR(CheckName("store", name));
  QB_RETURN_IF_ERROR(membership_->Admit(name, held));
  if (held) return found->second;
  return absl::NotFoundError(
      absl::StrFormat("store: there is none named '%s'; create it, or list the stores", name));
}

std::shared_ptr<Store> Registry::Held(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = stores_.find(name);
  return found == stores_.end() ? nullptr : found->second;
}

std::optional<uint32_t> Registry::Elsewhere(const std::string& name) const {
  return membership_->Elsewhere(name, Held(name) != nullptr);
}

std::vector<std::string> Registry::Names() const {
  const std::lock_guard lock(mutex_);
  std::set<std::string> names = claimed_;
  for (const auto& [name, store] : stores_) names.insert(name);
  return {names.begin(), names.end()};
}

absl::Status Registry::CheckVacant(std::string_view field, const std::string& name) const {
  const absl::Status found = Find(name).status();
  if (!found.ok()) return absl::IsNotFound(found) ? absl::OkStatus() : found;
  return absl::AlreadyExistsError(absl::StrFormat(
      "%s: '%s' exists; delete it, or choose another name", std::string(field), name));
}

absl::StatusOr<std::shared_ptr<Store>> Registry::Get(const std::string& name,
                                                     const Cancelled& cancelled) const {
  QB_ASSIGN_OR_RETURN(std::shared_ptr<Store> store, Find(name));
  QB_RETURN_IF_ERROR(store->AwaitReady(cancelled));
  return store;
}

std::vector<std::shared_ptr<Store>> Registry::List() const {
  std::vector<std::shared_ptr<Store>> stores;
  const std::lock_guard lock(mutex_);
  stores.reserve(stores_.size());
  for (const auto& [name, store] : stores_) stores.push_back(store);
  return stores;
}

absl::StatusOr<std::shared_ptr<Store>> Registry::Install(const std::string& name,
                                                         const Contents& contents) {
  {
    const std::lock_guard lock(mutex_);
    const auto is_new = [this](const std::string& claimed) { return !stores_.contains(claimed); };
    if (is_new(name) &&
        std::ssize(stores_) + std::ranges::count_if(claimed_, is_new) > host_.options.max_stores) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "store: the server has its limit of %d stores; delete one, or raise --max-stores",
          host_.options.max_stores));
    }
  }
  QB_ASSIGN_OR_RETURN(auto entry, WriteStore(*host_.directory, name, contents));
  const auto store = std::make_shared<Store>(host_, std::move(entry));
  store->Load();
  const std::lock_guard lock(mutex_);
  return stores_[name] = store;
}

absl::StatusOr<std::shared_ptr<Store>> Registry::Create(const std::string& name,
                                                        const v1::Spec& spec) {
  QB_RETURN_IF_ERROR(CheckName("store", name));
  storage::Record record;
  *record.mutable_spec() = spec;
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(record));
  QB_RETURN_IF_ERROR(CheckEnvelopes(syllabus->space()));
  // Another shard's name is never claimed, or it would count as a store that has yet to move.
  if (absl::Status found = Find(name).status(); absl::IsUnavailable(found)) return found;
  const Claim claim(*this, name);
  QB_RETURN_IF_ERROR(claim.status());
  absl::StatusOr<std::shared_ptr<Store>> existing = Find(name);
  if (absl::IsNotFound(existing.status())) {
    return Install(name, {.fill = [&](const storage::BatchSink&) { return syllabus->ToRecord(); }});
  }
  QB_RETURN_IF_ERROR(existing.status());
  QB_ASSIGN_OR_RETURN(record, (*existing)->record());
  record.clear_exclusions();
  if (syllabus->Matches(record)) return existing;
  return absl::AlreadyExistsError(absl::StrFormat(
      "store: '%s' exists with another spec; update it, delete it, or choose another name", name));
}

absl::StatusOr<std::shared_ptr<Store>> Registry::Add(std::string_view field,
                                                     const std::string& name,
                                                     const Contents& contents) {
  QB_RETURN_IF_ERROR(CheckName(field, name));
  QB_RETURN_IF_ERROR(CheckVacant(field, name));
  const Claim claim(*this, name);
  QB_RETURN_IF_ERROR(claim.status());
  QB_RETURN_IF_ERROR(CheckVacant(field, name));
  return Install(name, contents);
}

absl::StatusOr<std::shared_ptr<Store>> Registry::Replace(const std::shared_ptr<Store>& damaged,
                                                         const Contents& contents) {
  const Claim claim(*this, damaged->name());
  QB_RETURN_IF_ERROR(claim.status());
  if (Find(damaged->name()).value_or(nullptr) != damaged) {
    return absl::AbortedError("store: it was salvaged or deleted meanwhile");
  }
  // First, so that nothing more is acknowledged into the old log.
  damaged->Close(damaged->AwaitReady([] { return false; }));
  QB_ASSIGN_OR_RETURN(auto store, Install(damaged->name(), contents));
  storage::SetDatabaseAside(host_.directory->LogPath(damaged->number()));
  storage::SetDatabaseAside(host_.directory->PinPath(damaged->number()));
  storage::RemoveDatabase(host_.directory->SnapshotPath(damaged->number()));
  return store;
}

absl::Status Registry::Delete(const std::string& name) {
  QB_RETURN_IF_ERROR(CheckName("store", name));
  const Claim claim(*this, name);
  QB_RETURN_IF_ERROR(claim.status());
  QB_ASSIGN_OR_RETURN(const std::shared_ptr<Store> store, Find(name));
  // Its old home may still have a copy, which a repeated move would bring back.
  if (membership_->Arrives(name)) {
    return absl::FailedPreconditionError("store: it has just moved; finish qbound reshard first");
  }
  QB_RETURN_IF_ERROR(
      Remove(*store, absl::NotFoundError(absl::StrFormat("store: '%s' was deleted", name))));
  LogEvent(Severity::kInfo, "store deleted", {{"store", name}});
  return absl::OkStatus();
}

absl::Status Registry::Remove(Store& store, const absl::Status& reason) {
  // Closed first, so that no late write of its record can bring it back.
  store.Close(reason);
  if (absl::Status retired = host_.directory->Retire(store.number()); !retired.ok()) {
    store.Close(retired);
    Reopen(store);
    return retired;
  }
  {
    const std::lock_guard lock(mutex_);
    stores_.erase(store.name());
  }
  host_.directory->Purge(store.number());
  return absl::OkStatus();
}

absl::Status Registry::HandOver(const std::string& name, const absl::Status& reason,
                                const std::function<absl::Status(Store&)>& send) {
  const Claim claim(*this, name);
  QB_RETURN_IF_ERROR(claim.status());
  const std::shared_ptr<Store> store = Held(name);
  if (!store) return absl::OkStatus();
  absl::Status moved = send(*store);
  if (moved.ok()) {
    moved = Remove(*store, reason);
  } else if (store->AwaitReady([] { return true; }) == reason) {
    Reopen(*store);
  }
  membership_->SetCopying(name, false);
  if (moved.ok()) LogEvent(Severity::kInfo, "store moved away", {{"store", name}});
  return moved;
}

absl::Status Registry::TakeOver(const std::string& name, const Contents& contents) {
  QB_RETURN_IF_ERROR(CheckName("store", name));
  if (!membership_->Arrives(name)) {
    return absl::FailedPreconditionError("store: no move under way brings it to this shard");
  }
  const Claim claim(*this, name);
  QB_RETURN_IF_ERROR(claim.status());
  if (Held(name)) return absl::AlreadyExistsError("store: it has arrived already");
  return Install(name, contents).status();
}

void Registry::Shutdown() {
  host_.stopping = true;
  std::vector<std::pair<uint64_t, std::shared_ptr<Store>>> ready;
  for (const auto& store : List()) {
    const v1::Store state = store->Describe(false);
    if (state.state() != v1::Store::STATE_READY) continue;
    store->journal().Close(absl::UnavailableError("the server is stopping"));
    ready.emplace_back(state.memory_bytes(), store);
  }
  host_.learners.Stop();
  // Smallest first, so that most are saved if time runs out.
  std::ranges::sort(ready);
  for (const auto& [bytes, store] : ready) store->Checkpoint(true);
}

}  // namespace qbound
