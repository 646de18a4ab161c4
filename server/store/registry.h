#pragma once

#include <map>
#include <set>

#include "server/store/store.h"

namespace qbound {

// What a new store's files are made from.
struct Contents {
  // Passes the log's batches to the sink, then gives the record.
  std::function<absl::StatusOr<storage::Record>(const storage::BatchSink&)> fill;
  std::vector<std::pair<std::string, Memory>> snapshots;
  std::vector<StoredPin> pins;  // `fill` may add to them
};

// Writes a whole store into `directory` under a new number, or leaves it as it was.
absl::StatusOr<storage::DataDirectory::Entry> WriteStore(storage::DataDirectory& directory,
                                                         const std::string& name,
                                                         const Contents& contents);

// The stores of one server, by name. Thread-safe.
class Registry {
 public:
  // Returns while the stores are still loading.
  static absl::StatusOr<std::unique_ptr<Registry>> Open(const std::filesystem::path& data_dir,
                                                        const HostOptions& options);
  ~Registry();

  Host& host() { return host_; }

  // In whatever state it is.
  absl::StatusOr<std::shared_ptr<Store>> Find(const std::string& name) const;
  // Once it is ready.
  absl::StatusOr<std::shared_ptr<Store>> Get(const std::string& name,
                                             const Cancelled& cancelled) const;
  std::vector<std::shared_ptr<Store>> List() const;

  // Succeeds, and changes nothing, if the store exists with the same spec.
  absl::StatusOr<std::shared_ptr<Store>> Create(const std::string& name, const v1::Spec& spec);
  // ALREADY_EXISTS if the name is taken. Errors call the name `field`.
  absl::StatusOr<std::shared_ptr<Store>> Add(std::string_view field, const std::string& name,
                                             const Contents& contents);
  // Puts a new store in the place of a damaged one, whose log is set aside.
  absl::StatusOr<std::shared_ptr<Store>> Replace(const std::shared_ptr<Store>& damaged,
                                                 const Contents& contents);
  absl::Status Delete(const std::string& name);

  // Snapshots every store that has changed, and closes all.
  void Shutdown();

 private:
  class Claim;

  Registry(const HostOptions& options, std::unique_ptr<storage::DataDirectory> directory)
      : host_(options, std::move(directory)) {}

  absl::StatusOr<std::shared_ptr<Store>> Install(const std::string& name, const Contents& contents);
  void Reopen(const Store& down);
  void ScheduleCheckpoints();
  void ScheduleRecovery();

  Host host_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  std::map<std::string, std::shared_ptr<Store>> stores_;
  std::set<std::string> claimed_;  // names that are being made, replaced or deleted
};

}  // namespace qbound
