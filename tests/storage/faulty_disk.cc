#include "tests/storage/faulty_disk.h"

#include <sqlite3.h>

#include <map>
#include <mutex>
#include <random>

#include "tests/storage/scratch.h"

namespace qbound::testing {

namespace fs = std::filesystem;

constexpr size_t kSector = 512;

// A write of at most a sector, or with no bytes, a truncation.
struct Change {
  size_t offset;
  std::string bytes;

  void ApplyTo(std::string& file) const {
    file.resize(bytes.empty() ? offset : std::max(file.size(), offset + bytes.size()));
    file.replace(offset, bytes.size(), bytes);
  }
};

struct Platter {
  std::string synced;
  std::vector<Change> unsynced;
  bool deleted = false;  // but the folder was not synced
};

struct FaultyDisk::State {
  void Cut() {
    if (std::exchange(cut_at, -1) < 0) return;
    dead = true;
    std::mt19937_64 random(seed);
    const auto lands = [&] { return seed != 0 && random() % 2 == 0; };
    fs::create_directories(to);
    for (const auto& [path, file] : files) {
      if (file.deleted ? lands() : !fs::exists(path)) continue;
      std::string bytes = file.synced;
      for (const Change& change : file.unsynced) {
        if (lands()) change.ApplyTo(bytes);
      }
      const fs::path copy = to / fs::path(path).lexically_relative(from);
      fs::create_directories(copy.parent_path());
      WriteFile(copy, bytes);
    }
  }

  // Counts a call, and does its `work` unless it is to fail with `error`.
  int Attempt(int error, const std::function<int()>& work) {
    const std::lock_guard lock(mutex);
    const int call = calls++;
    if (call == cut_at) Cut();
    dead |= dies_at_sync && error == SQLITE_IOERR_FSYNC;
    if (!dead && call != fail_at) return work();
    ++failures;
    if (!dead && takes_effect && (error == SQLITE_IOERR_WRITE || error == SQLITE_IOERR_DELETE)) {
      work();
    }
    return error;
  }

  sqlite3_vfs* real = sqlite3_vfs_find(nullptr);
  sqlite3_vfs shim = *real;
  // Each kind of file has its own locks, but all read and write alike.
  const sqlite3_io_methods* real_methods = nullptr;
  std::map<const sqlite3_io_methods*, sqlite3_io_methods> methods;

  std::mutex mutex;
  std::map<std::string, Platter> files;
  std::map<sqlite3_file*, std::string> paths;
  int calls = 0;
  int failures = 0;
  int fail_at = -1;
  int cut_at = -1;
  bool takes_effect = false;
  bool dies_at_sync = false;
  bool dead = false;
  bool full = false;
  fs::path from;
  fs::path to;
  uint64_t seed = 0;
};

namespace {

FaultyDisk::State* disk = nullptr;

Platter& PlatterOf(sqlite3_file* file) { return disk->files[disk->paths[file]]; }

int DiskRead(sqlite3_file* file, void* into, int size, sqlite3_int64 offset) {
  return disk->Attempt(SQLITE_IOERR_READ,
                       [&] { return disk->real_methods->xRead(file, into, size, offset); });
}

int DiskWrite(sqlite3_file* file, const void* from, int size, sqlite3_int64 offset) {
  return disk->Attempt(SQLITE_IOERR_WRITE, [&] {
    sqlite3_int64 end = 0;
    disk->real_methods->xFileSize(file, &end);
    if (disk->full && offset + size > end) return SQLITE_FULL;
    const std::string bytes(static_cast<const char*>(from), size);
    for (size_t done = 0; done < bytes.size();) {
      const Change& change = PlatterOf(file).unsynced.emplace_back(
          Change{offset + done, bytes.substr(done, kSector - (offset + done) % kSector)});
      done += change.bytes.size();
    }
    return disk->real_methods->xWrite(file, from, size, offset);
  });
}

int DiskTruncate(sqlite3_file* file, sqlite3_int64 size) {
  return disk->Attempt(SQLITE_IOERR_TRUNCATE, [&] {
    PlatterOf(file).unsynced.push_back({static_cast<size_t>(size), ""});
    return disk->real_methods->xTruncate(file, size);
  });
}

int DiskSync(sqlite3_file* file, int /*flags*/) {
  return disk->Attempt(SQLITE_IOERR_FSYNC, [&] {
    Platter& platter = PlatterOf(file);
    for (const Change& change : std::exchange(platter.unsynced, {})) change.ApplyTo(platter.synced);
    return SQLITE_OK;
  });
}

// The file is the real one, with four of its methods replaced.
int DiskOpen(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* granted) {
  file->pMethods = nullptr;
  return disk->Attempt(SQLITE_CANTOPEN, [&] {
    const bool existed = path != nullptr && fs::exists(path);
    const int opened = disk->real->xOpen(disk->real, path, file, flags, granted);
    if (opened != SQLITE_OK || path == nullptr) return opened;
    if (!existed || !disk->files.contains(path)) disk->files[path] = {.synced = ReadFile(path)};
    disk->paths[file] = path;
    disk->real_methods = file->pMethods;
    const auto [entry, is_new] = disk->methods.emplace(file->pMethods, *file->pMethods);
    if (is_new) {
      entry->second.xRead = DiskRead;
      entry->second.xWrite = DiskWrite;
      entry->second.xTruncate = DiskTruncate;
      entry->second.xSync = DiskSync;
    }
    file->pMethods = &entry->second;
    return SQLITE_OK;
  });
}

int DiskDelete(sqlite3_vfs* /*vfs*/, const char* path, int sync_folder) {
  return disk->Attempt(SQLITE_IOERR_DELETE, [&] {
    if (const auto found = disk->files.find(path); found != disk->files.end()) {
      found->second.deleted = true;
      if (sync_folder != 0) disk->files.erase(found);
    }
    return disk->real->xDelete(disk->real, path, 0);
  });
}

}  // namespace

FaultyDisk::FaultyDisk() : state_(std::make_unique<State>()) {
  disk = state_.get();
  disk->shim.zName = "faulty";
  disk->shim.xOpen = DiskOpen;
  disk->shim.xDelete = DiskDelete;
  sqlite3_vfs_register(&disk->shim, 1);
}

FaultyDisk::~FaultyDisk() {
  sqlite3_vfs_unregister(&state_->shim);
  sqlite3_vfs_register(state_->real, 1);
}

int FaultyDisk::calls() const {
  const std::lock_guard lock(state_->mutex);
  return state_->calls;
}

int FaultyDisk::failures() const {
  const std::lock_guard lock(state_->mutex);
  return state_->failures;
}

void FaultyDisk::FailOnce(int call, bool takes_effect) {
  const std::lock_guard lock(state_->mutex);
  state_->fail_at = call;
  state_->takes_effect = takes_effect;
}

void FaultyDisk::DieAtNextSync() {
  const std::lock_guard lock(state_->mutex);
  state_->dies_at_sync = true;
}

void FaultyDisk::Fill() {
  const std::lock_guard lock(state_->mutex);
  state_->full = true;
}

void FaultyDisk::Heal() {
  const std::lock_guard lock(state_->mutex);
  state_->fail_at = -1;
  state_->full = state_->dead = state_->dies_at_sync = false;
}

void FaultyDisk::PlanPowerCut(int call, fs::path from, fs::path to, uint64_t seed) {
  const std::lock_guard lock(state_->mutex);
  state_->cut_at = call;
  state_->from = std::move(from);
  state_->to = std::move(to);
  state_->seed = seed;
}

void FaultyDisk::CutPower() {
  const std::lock_guard lock(state_->mutex);
  state_->Cut();
}

}  // namespace qbound::testing
