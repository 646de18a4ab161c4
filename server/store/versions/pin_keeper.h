#pragma once

#include <filesystem>
#include <mutex>

#include "server/store/versions/pin.h"

namespace qbound {

// A store's pins at one moment. It never changes.
struct Roster {
  std::vector<std::shared_ptr<const Pin>> pins;  // oldest first
  std::vector<std::string> promoted;             // as in a Record

  // By name, or else by id. Null if there is none.
  const Pin* Find(const std::string& version) const;
  // Null while the latest version is live.
  const Pin* live() const { return promoted.empty() ? nullptr : Find(promoted.back()); }
  size_t bytes() const;
  void WriteTo(storage::Record& record) const;
};

// INVALID_ARGUMENT unless what a record from outside says of pins fits together.
absl::Status CheckPinsOf(const storage::Record& record);

// Those of the record's pins that are whole.
absl::StatusOr<std::vector<StoredPin>> ReadPins(const std::filesystem::path& path,
                                                const storage::Record& record);
absl::Status WritePins(const std::filesystem::path& path, const std::vector<StoredPin>& pins);

// Keeps a store's roster, its file of pins and its record in step. The record decides: a pin is
// written before the record names it, and deleted after. Thread-safe.
class PinKeeper {
 public:
  // Puts a roster into the store's record.
  using Commit = std::function<absl::Status(const Roster&)>;
  // Changes a roster, and adds to `fresh` what it has pinned.
  using Change = std::function<absl::Status(Roster&, std::vector<StoredPin>& fresh)>;

  PinKeeper(Host& host, std::filesystem::path path, Commit commit)
      : host_(host), path_(std::move(path)), commit_(std::move(commit)) {}

  // A damaged pin is no error here: it stays on the roster, and refuses queries.
  absl::Status Load(const storage::Record& record);

  // Never waits for the disk.
  std::shared_ptr<const Roster> roster() const;
  // The present size of the pins. It may be called after the keeper has gone.
  std::function<size_t()> Meter() const;

  // All of the change, or nothing.
  absl::Status Apply(const Change& change);

  // The pins that are whole, for a copy of the store, whose `record` is set to agree with them.
  absl::StatusOr<std::vector<StoredPin>> Copy(storage::Record& record);

  // Waits for a change in progress, and refuses later ones.
  void Close();

 private:
  void Publish(Roster roster);
  void Sweep(const Roster& roster) const;

  Host& host_;
  const std::filesystem::path path_;
  const Commit commit_;
  const std::shared_ptr<std::atomic<size_t>> bytes_ = std::make_shared<std::atomic<size_t>>(0);

  std::mutex changing_;  // held across the disk; taken before `mutex_`
  bool closed_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const Roster> roster_ = std::make_shared<Roster>();
};

}  // namespace qbound
