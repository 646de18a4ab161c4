#pragma once

#include <filesystem>
#include <memory>

namespace qbound::testing {

// While it exists, SQLite does all of its I/O through this disk, which knows what has been synced
// and fails on request. It must outlive every database that is opened meanwhile. Thread-safe.
class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();

  // Opens, reads, writes, truncations, syncs and deletions so far. Faults are placed by this count.
  int calls() const;
  // How many of them have failed.
  int failures() const;

  // That one call fails. With `takes_effect`, a write or deletion is done all the same.
  void FailOnce(int call, bool takes_effect);
  // The next sync of a file fails, and so does every call after it, as if the process had died.
  void DieAtNextSync();
  // No file can grow.
  void Fill();
  void Heal();

  // At that call, or at CutPower if that comes first, `to` receives what a power cut would leave of
  // the folder `from`: all that was synced, and a choice by `seed` of what was not, with writes
  // torn at sectors. Seed 0 chooses nothing. Every later call fails.
  void PlanPowerCut(int call, std::filesystem::path from, std::filesystem::path to, uint64_t seed);
  void CutPower();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace qbound::testing
