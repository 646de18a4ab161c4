#pragma once

#include <map>
#include <set>

#include "server/store/contents.h"
#include "server/store/copies/membership.h"
#include "server/store/store.h"

namespace qbound {

// The stores of one server, by name. Thread-safe.
class Registry {
 public:
  // Returns while the stores are still loading.
  static absl::StatusOr<std::unique_ptr<Registry>> Open(const std::filesystem::path& data_dir,
                                                        const HostOptions& options);
  ~Registry();

  Host& host() { return host_; }

  Membership& membership() const { return *membership_; }

  // In whatever state it is. UNAVAILABLE if the name is another shard's.
  absl::StatusOr<std::shared_ptr<Store>> Find(const std::string& name) const;
  // Once it is ready.
  absl::StatusOr<std::shared_ptr<Store>> Get(const std::string& name,
                                             const Cancelled& cancelled) const;
  std::vector<std::shared_ptr<Store>> List() const;
  // Of the stores, and of those that are being made.
  std::vector<std::string> Names() const;
  // The shard to try next, if the name is not this server's.
  std::optional<uint32_t> Elsewhere(const std::string& name) const;

  // Succeeds, and changes nothing, if the store exists with the same spec.
  absl::StatusOr<std::shared_ptr<Store>> Create(const std::string& name, const v1::Spec& spec);
  // ALREADY_EXISTS if the name is taken. Errors call the name `field`.
  absl::StatusOr<std::shared_ptr<Store>> Add(std::string_view field, const std::string& name,
                                             const Contents& contents);
  // Puts a new store in the place of a damaged one, whose log is set aside.
  absl::StatusOr<std::shared_ptr<Store>> Replace(const std::shared_ptr<Store>& damaged,
                                                 const Contents& contents);
  absl::Status Delete(const std::string& name);

  // The two ends of a move. If `send` succeeds the store is removed, and who still holds it gets
  // `reason`. If not, it is opened again.
  absl::Status HandOver(const std::string& name, const absl::Status& reason,
                        const std::function<absl::Status(Store&)>& send);
  absl::Status TakeOver(const std::string& name, const Contents& contents);

  // Snapshots every store that has changed, and closes all.
  void Shutdown();

 private:
  class Claim;

  Registry(const HostOptions& options, std::unique_ptr<storage::DataDirectory> directory)
      : host_(options, std::move(directory)) {}

  absl::StatusOr<std::shared_ptr<Store>> Install(const std::string& name, const Contents& contents);
  // Null if there is none. Unlike Find, it does not ask whose name it is.
  std::shared_ptr<Store> Held(const std::string& name) const;
  // OK if the name is this server's, and no store has it.
  absl::Status CheckVacant(std::string_view field, const std::string& name) const;
  absl::Status Remove(Store& store, const absl::Status& reason);
  void Reopen(const Store& down);
  void ScheduleCheckpoints();
  void ScheduleRecovery();

  Host host_;
  std::unique_ptr<Membership> membership_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  std::map<std::string, std::shared_ptr<Store>> stores_;
  std::set<std::string> claimed_;  // names that are being made, replaced or deleted
};

}  // namespace qbound
