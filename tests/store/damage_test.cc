// Damaged snapshots, logs and catalogues, and salvage.
#include "server/store/copies/salvage.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

using ::testing::ElementsAre;

// A stopped server's directory, with the stores "hurt" (number 1) and "well".
class Damaged : public ::testing::Test {
 protected:
  Damaged() {
    const Site site(data_);
    for (const uint64_t last : {10, 20}) {
      site.Feed("hurt", last - 9, last);
      width_ = site.Settled("hurt").average_width();
      Must(site["hurt"]->Snapshot(""));
    }
    site.Feed("well", 1, 2);
  }

  void Execute(const std::filesystem::path& file, const std::string& sql) {
    SQLite::Database(file.string(), SQLite::OPEN_READWRITE).exec(sql);
  }

  // How much of the log the snapshot that a start would take has seen.
  uint64_t Restored(const Site& site) {
    const auto store = site["hurt"];
    const auto memory = Must(store->snapshots().Newest(*store->view()->syllabus, 100));
    return memory ? memory->header.transitions() : 0;
  }

  void ExpectWhole(const Site& site) {
    EXPECT_NEAR(site.Settled("hurt").average_width(), width_, 0.1 * width_);
    EXPECT_TRUE(site.Sound("hurt"));
    EXPECT_EQ(site.Audit("hurt").last["c"], 20);
  }

  static v1::SalvageStoreResponse AwaitDamageAndSalvage(const Site& site, const std::string& why) {
    EXPECT_TRUE(Eventually([&] { return !site.Get("hurt").ok(); }));
    EXPECT_TRUE(Fails(site.Submit(LineBatch("hurt", "c", 21)), Code::kDataLoss, why));
    site.Feed("well", 3, 3);
    v1::SalvageStoreRequest request;
    request.set_store("hurt");
    *request.mutable_spec() = LineSpec();
    return Must(Salvage(site.registry(), request));
  }

  const Scratch scratch_;
  const std::filesystem::path data_ = scratch_ / "data";
  const std::filesystem::path log_ = data_ / "stores/1.log.db";
  const std::filesystem::path snapshots_ = data_ / "stores/1.snapshots.db";
  double width_ = 0;
};

TEST_F(Damaged, SnapshotFallsBackOnTheOlderOneThenOnTheLog) {
  EXPECT_EQ(Restored(Site(data_)), 100);
  for (const auto& [id, left] : {std::pair("2", 50), std::pair("1", 0)}) {
    Execute(
        snapshots_,
        std::string("UPDATE chunks SET bytes = zeroblob(length(bytes)) WHERE snapshot = ") + id);
    const Site site(data_);
    EXPECT_EQ(Restored(site), left);
    ExpectWhole(site);
  }
}

TEST_F(Damaged, SnapshotFileWithAnyPageRuinedCostsNothingAndIsWrittenAgain) {
  const std::string whole = ReadFile(snapshots_);
  for (size_t page = 0; page < 6; ++page) {
    SCOPED_TRACE(page);
    WriteFile(snapshots_, std::string(whole).replace(page * 4096, 4096, 4096, '\x55'));
    const Site site(data_);
    ExpectWhole(site);
    for (int k = 0; k < 3; ++k) Must(site["hurt"]->Snapshot(""));
    EXPECT_EQ(Restored(site), 100);
    EXPECT_LE(Must(site["hurt"]->snapshots().List()).size(), 2);
  }
}

TEST_F(Damaged, SnapshotWhoseLearnersDoNotFitIsNotUsed) {
  const std::vector<std::function<void(Memory&)>> changes{
      [](Memory& memory) { memory.header.mutable_parts(0)->set_position(1000); },
      [](Memory& memory) { memory.header.mutable_parts(1)->set_position(1000); },
      [](Memory& memory) { std::swap(memory.parts[0], memory.parts[1]); },
      [](Memory& memory) { memory.parts[1].resize(memory.parts[1].size() / 2); }};
  const Memory whole = Must(Site(data_)["hurt"]->snapshots().Recall("2"));
  for (const auto& change : changes) {
    Memory memory = whole;
    change(memory);
    Must(SnapshotKeeper("hurt", snapshots_).Keep("", memory));
    const Site site(data_);
    ExpectWhole(site);
    EXPECT_EQ(site.Settled("hurt").learned(), 100);
  }
}

TEST_F(Damaged, SnapshotOfAnEarlierSpecIsNotUsed) {
  Must(Site(data_).Update("hurt", LineSpec(4)));
  const Site site(data_);
  EXPECT_EQ(Restored(site), 0);
  EXPECT_GT(site.Settled("hurt").average_width(), 1.5 * width_);
}

TEST_F(Damaged, BatchTakesDownItsStoreAloneAndSalvageSaysWhatIsLost) {
  {
    const Site site(data_);
    Must(site["hurt"]->Revise([](storage::Record& record) {
      v1::Positions& run = *record.add_exclusions();
      run.set_first(50);
      run.set_last(54);
      return absl::OkStatus();
    }));
  }
  Damage(log_, MarkOf(4));
  const Site site(data_);
  const v1::SalvageStoreResponse report = AwaitDamageAndSalvage(site, "transition 15 is damaged");
  EXPECT_THAT(report.lost(), ElementsAre("transitions 15 to 19"));
  EXPECT_EQ(report.store().transitions(), 95);
  EXPECT_EQ(report.store().exclusions(0).first(), 45);
  EXPECT_TRUE(std::filesystem::exists(log_.string() + ".damaged"));
  // The lost batch can be sent again, and the others still count once.
  site.Feed("hurt", 1, 21);
  EXPECT_EQ(site.Settled("hurt").transitions(), 105);
  EXPECT_TRUE(site.Sound("hurt"));
}

TEST_F(Damaged, LogThatLostItsEndIsNoticed) {
  Execute(log_, "DELETE FROM batches WHERE first >= 90");
  EXPECT_THAT(AwaitDamageAndSalvage(Site(data_), "lost transitions 90").lost(),
              ElementsAre("transitions 90 to at least 99"));
}

TEST_F(Damaged, MissingLogIsNotTakenForAnEmptyOne) {
  storage::RemoveDatabase(log_);
  EXPECT_THAT(AwaitDamageAndSalvage(Site(data_), "is missing").lost(),
              ElementsAre("any transitions from 0 on"));
}

TEST_F(Damaged, IndexThatWouldLetARepeatInIsNoticed) {
  // The index is the file's third page, and its entries begin with the client.
  std::string file = ReadFile(log_);
  file[file.rfind('c', 3 * 4096 - 1)] = 'b';
  WriteFile(log_, file);
  const Site site(data_);
  EXPECT_THAT(AwaitDamageAndSalvage(site, "indexes are damaged").lost(), ElementsAre());
  ExpectWhole(site);
}

TEST_F(Damaged, SpecIsAskedForAndNoTransitionIsLost) {
  Execute(data_ / "catalogue.db", "UPDATE stores SET checksum = 0 WHERE number = 1");
  const Site site(data_);
  EXPECT_THAT(AwaitDamageAndSalvage(site, "its spec").lost(), ElementsAre());
  ExpectWhole(site);
}

TEST_F(Damaged, MissingCatalogueIsRefusedRatherThanBegunAgain) {
  storage::RemoveDatabase(data_ / "catalogue.db");
  EXPECT_TRUE(Fails(Registry::Open(data_, {}), Code::kDataLoss, "catalogue.db is missing"));
}

}  // namespace
}  // namespace qbound::testing
