// The files, apart from any learning.
#include <random>

#include "storage/bounded_parse.h"
#include "storage/data_directory.h"
#include "storage/salvage.h"
#include "tests/storage/scratch.h"

namespace qbound::storage {
namespace {

using testing::Fails;
using testing::Must;
using Code = absl::StatusCode;

constexpr int kRowsABatch = 3;
constexpr size_t kPage = 4096;

Batch NumberedBatch(const std::string& client, uint64_t sequence) {
  Batch batch;
  batch.set_client_id(client);
  batch.set_sequence(sequence);
  batch.set_count(kRowsABatch);
  batch.set_rows(std::string(300, static_cast<char>(sequence)));
  return batch;
}

absl::Status AppendOne(LogFile& log, Batch batch, int64_t max_clients = 10) {
  return Must(log.Append({&batch, 1}, max_clients))[0];
}

// Returns the closed file's bytes.
std::string WriteLog(const std::filesystem::path& path, int batches) {
  std::vector<Batch> all;
  for (int k = 1; k <= batches; ++k) all.push_back(NumberedBatch("c", k));
  Must(Must(LogFile::Open(path, Access::kCreate))->Append(all, 1));
  return testing::ReadFile(path);
}

// Counts the batches, each of which must be as it was written.
BatchSink Counting(int& batches) {
  return [&batches](const Batch& batch) {
    ++batches;
    EXPECT_EQ(batch.rows(), NumberedBatch("c", batch.first() / kRowsABatch + 1).rows());
    return absl::OkStatus();
  };
}

TEST(LogFile, CountsARepeatOnceAndRefusesGapsReuseAndTooManyClients) {
  const testing::Scratch scratch;
  Must(AppendOne(*Must(LogFile::Open(scratch / "log", Access::kCreate)), NumberedBatch("a", 1)));
  const auto log = Must(LogFile::Open(scratch / "log", Access::kWrite));
  Must(AppendOne(*log, NumberedBatch("a", 1)));
  EXPECT_TRUE(Fails(AppendOne(*log, NumberedBatch("a", 3)), Code::kFailedPrecondition, "is 2"));
  Batch other = NumberedBatch("a", 1);
  other.set_rows("other");
  EXPECT_TRUE(Fails(AppendOne(*log, other), Code::kAlreadyExists));
  EXPECT_TRUE(Fails(AppendOne(*log, NumberedBatch("b", 1), 1), Code::kResourceExhausted));
  Must(AppendOne(*log, NumberedBatch("a", 2), 1));
  EXPECT_EQ(log->size(), 2 * kRowsABatch);
}

TEST(LogFile, FlippedBitIsHarmlessOrNoticedAndSalvageInventsNothing) {
  constexpr int kBatches = 30;
  const testing::Scratch scratch(testing::kInMemory);
  const std::string whole = WriteLog(scratch / "whole", kBatches);
  std::mt19937 random(1);
  int noticed = 0;
  for (int flip = 0; flip < 600; ++flip) {
    // Half of them where a page says how it is laid out.
    size_t place = random() % whole.size();
    if (flip % 2 == 0) place = place / kPage * kPage + random() % (place < kPage ? 120 : 16);
    SCOPED_TRACE(place);
    std::string bytes = whole;
    bytes[place] = static_cast<char>(bytes[place] ^ 1 << random() % 8);
    RemoveDatabase(scratch / "log");
    testing::WriteFile(scratch / "log", bytes);
    int batches = 0;
    const absl::Status status = [&] {
      QB_ASSIGN_OR_RETURN(const auto log, LogFile::Open(scratch / "log", Access::kWrite));
      QB_RETURN_IF_ERROR(log->Scan(0, log->size(), Counting(batches)));
      return log->Check([] { return false; });
    }();
    EXPECT_TRUE(!status.ok() || batches == kBatches);
    if (status.ok() || Fails(status, Code::kFailedPrecondition, "newer format")) continue;
    EXPECT_TRUE(Fails(status, Code::kDataLoss));
    ++noticed;
    batches = 0;
    const auto lost = Must(SalvageLog(scratch / "log", Counting(batches)));
    EXPECT_TRUE(batches == kBatches || !lost.empty());
  }
  EXPECT_GT(noticed, 100);
}

TEST(LogFile, SalvageLosesLittleMoreThanARuinedPage) {
  constexpr int kBatches = 200;
  constexpr int kBatchesAPage = kPage / 300;
  const testing::Scratch scratch;
  const std::string whole = WriteLog(scratch / "whole", kBatches);
  // The first two pages lead to all of the others.
  for (size_t start = 2 * kPage; start < whole.size(); start += kPage) {
    RemoveDatabase(scratch / "log");
    testing::WriteFile(scratch / "log", std::string(whole).replace(start, kPage, kPage, '\0'));
    int batches = 0;
    const auto lost = Must(SalvageLog(scratch / "log", Counting(batches)));
    EXPECT_GE(batches, kBatches - kBatchesAPage) << start;
    EXPECT_EQ(lost.size(), 1) << start;
  }
}

TEST(DataDirectory, RefusesASecondUserAForeignDatabaseAndANewerFormatAndChangesNone) {
  const testing::Scratch scratch;
  {
    const auto first = Must(DataDirectory::Open(scratch / "data"));
    EXPECT_TRUE(Fails(DataDirectory::Open(scratch / "data"), Code::kFailedPrecondition, "in use"));
  }
  const std::filesystem::path catalogue = scratch / "data/catalogue.db";
  const auto refused_after = [&](const char* sql, Code code, const char* why) {
    SQLite::Database(catalogue, SQLite::OPEN_READWRITE).exec(sql);
    const std::string before = testing::ReadFile(catalogue);
    EXPECT_TRUE(Fails(DataDirectory::Open(scratch / "data"), code, why));
    EXPECT_TRUE(testing::ReadFile(catalogue) == before);
  };
  refused_after("PRAGMA user_version = 99", Code::kFailedPrecondition, "the newer format 99");
  refused_after("PRAGMA application_id = 0", Code::kDataLoss, "another program's database");
}

TEST(BoundedParse, CountsEveryKindOfPartAndAcceptsLargeHonestMessages) {
  const auto repeated = [](const std::string& part, int64_t times) {
    std::string bytes;
    while (times-- > 0) bytes += part;
    return bytes;
  };
  Record record;
  using std::string_literals::operator""s;
  // An exclusion, an unknown field, and a known one of the wrong kind.
  for (const std::string& part : {"\x12\0"s, "\x7a\0"s, "\x08\0"s}) {
    EXPECT_TRUE(ParseBounded(repeated(part, kMessageParts), record).ok());
    EXPECT_TRUE(Fails(ParseBounded(repeated(part, kMessageParts + 1), record),
                      Code::kInvalidArgument, "over the limit"));
  }
  Record nested;
  nested.mutable_spec()->add_state()->mutable_values()->Resize(2 * kMessageParts, 1);
  EXPECT_TRUE(ParseBounded(nested.SerializeAsString(), record).ok());
  nested.mutable_refutation()->mutable_positions()->Resize(kMessageParts, 1);
  EXPECT_FALSE(ParseBounded(nested.SerializeAsString(), record).ok());
}

}  // namespace
}  // namespace qbound::storage
