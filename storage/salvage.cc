#include "storage/salvage.h"

#include <numeric>

#include "absl/strings/str_format.h"

namespace qbound::storage {
namespace {

// No log is this long, so a search for the next readable page ends here.
constexpr uint64_t kFarthest = uint64_t{1} << 40;

using RowVisitor = std::function<absl::Status(SQLite::Statement&)>;

// Visits up to `most` rows from position `from` on. DATA_LOSS when it meets a damaged page.
absl::Status VisitRows(const std::filesystem::path& path, uint64_t from, int most,
                       const RowVisitor& visit) {
  return Guarded(path, [&] {
    SQLite::Database database(path.string(), SQLite::OPEN_READONLY);
    database.exec("PRAGMA writable_schema = ON");  // accepts a file that was cut short
    SQLite::Statement rows(database, "SELECT * FROM batches WHERE first >= ? LIMIT ?");
    rows.bind(1, static_cast<int64_t>(from));
    rows.bind(2, most);
    while (rows.executeStep()) QB_RETURN_IF_ERROR(visit(rows));
    return absl::OkStatus();
  });
}

// The next position after `bad` that a search reaches without meeting damage, or kFarthest.
uint64_t StepOverDamage(const std::filesystem::path& path, uint64_t bad) {
  const auto reachable = [&](uint64_t position) {
    const auto ignore = [](SQLite::Statement&) { return absl::OkStatus(); };
    return !absl::IsDataLoss(VisitRows(path, position, 1, ignore));
  };
  uint64_t good = bad + 1;
  for (uint64_t stride = 1; !reachable(good); stride += 1 + stride / 16) {
    bad = std::exchange(good, good + stride);
    if (good >= kFarthest) return kFarthest;
  }
  while (good - bad > 1) {
    const uint64_t middle = std::midpoint(bad, good);
    (reachable(middle) ? good : bad) = middle;
  }
  return good;
}

bool PagesAreSound(const std::filesystem::path& path) {
  const auto check = [&]() -> absl::StatusOr<bool> {
    SQLite::Database database(path.string(), SQLite::OPEN_READONLY);
    return database.execAndGet("PRAGMA quick_check(1)").getString() == "ok";
  };
  return Guarded(path, check).value_or(false);
}

// None if they are damaged. What they stand for is then reported as lost.
std::vector<Batch> SalvageStubs(const std::filesystem::path& path) {
  auto read = [&]() -> absl::StatusOr<std::vector<Batch>> {
    SQLite::Database database(path.string(), SQLite::OPEN_READONLY);
    database.exec("PRAGMA writable_schema = ON");
    return ReadStubs(database);
  };
  return Guarded(path, read).value_or(std::vector<Batch>());
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SalvageLog(const std::filesystem::path& path,
                                                    const BatchSink& sink) {
  std::vector<std::string> lost;
  uint64_t expected = 0;  // the end of the last whole batch
  for (Batch& stub : SalvageStubs(path)) {
    expected = std::max(expected, stub.first());
    QB_RETURN_IF_ERROR(sink(std::move(stub)));
  }
  bool end_is_whole = false;
  const auto keep = [&](SQLite::Statement& row) {
    std::optional<Batch> batch = ParseBatchRow(row);
    end_is_whole = batch.has_value();
    if (!batch || batch->first() < expected) return absl::OkStatus();
    if (batch->first() > expected) {
      lost.push_back(absl::StrFormat("transitions %d to %d", expected, batch->first() - 1));
    }
    expected = batch->first() + batch->count();
    return sink(*std::move(batch));
  };
  std::error_code error;
  for (uint64_t from = 0; from < kFarthest && (std::filesystem::exists(path, error) || error);
       from = StepOverDamage(path, std::max(from, expected))) {
    end_is_whole = from == 0;
    absl::Status read = VisitRows(path, from, -1, keep);
    if (read.ok()) break;
    if (!absl::IsDataLoss(read)) return read;
    end_is_whole = false;
  }
  // A page that miscounts its rows hides the last ones without an error.
  if (end_is_whole && lost.empty()) end_is_whole = PagesAreSound(path);
  if (!end_is_whole) lost.push_back(absl::StrFormat("any transitions from %d on", expected));
  return lost;
}

}  // namespace qbound::storage
