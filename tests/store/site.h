#pragma once

#include <future>

#include "server/store/copies/export.h"
#include "tests/store/line.h"

namespace qbound::testing {

using Code = absl::StatusCode;

inline bool Never() { return false; }

// A server's stores, without gRPC. The methods that return no status throw on an error.
class Site {
 public:
  // Small budgets, and no snapshots but those that a test asks for.
  static HostOptions Options();

  explicit Site(const std::filesystem::path& directory, const HostOptions& options = Options())
      : registry_(Must(Registry::Open(directory, options))) {}
  explicit Site(std::unique_ptr<Registry> registry) : registry_(std::move(registry)) {}

  Registry& registry() const { return *registry_; }
  absl::StatusOr<std::shared_ptr<Store>> Get(const std::string& store) const {
    return registry_->Get(store, Never);
  }
  std::shared_ptr<Store> operator[](const std::string& store) const { return Must(Get(store)); }

  absl::Status Submit(const v1::SubmitRequest& request) const;
  absl::Status Update(const std::string& store, const v1::Spec& spec) const;
  // Creates the store if need be, and submits client "c"'s batches `first` to `last`.
  void Feed(const std::string& store, uint64_t first, uint64_t last,
            const v1::Spec& spec = LineSpec()) const;

  v1::Store Settled(const std::string& store) const;
  LineAudit Audit(const std::string& store) const;
  ::testing::AssertionResult Sound(const std::string& store) const;

  std::string Export(const std::string& store) const;
  absl::Status Import(const std::string& store, const std::string& file, size_t chunk = 1000) const;

 private:
  std::unique_ptr<Registry> registry_;
};

// Keeps a pool's threads busy while it exists.
class Blockade {
 public:
  Blockade(WorkerPool& pool, int threads);
  ~Blockade() { lifted_.set_value(); }

 private:
  std::promise<void> lifted_;
};

// Flips a bit in the middle of the first place where the file has `bytes`.
void Damage(const std::filesystem::path& path, const std::string& bytes);
// Some bytes that only this batch of client "c" has in a log.
std::string MarkOf(uint64_t sequence);

}  // namespace qbound::testing
