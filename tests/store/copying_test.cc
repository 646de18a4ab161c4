// Backups, exports, pruning, and the files of earlier releases.
#include "server/store/copies/backup.h"
#include "server/store/copies/restore.h"
#include "server/store/log/selection.h"
#include "server/store/queries/answers.h"
#include "server/store/versions/versions.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

namespace fs = std::filesystem;

// "line" has 40 transitions of which 5 are excluded, and a named snapshot. "false" is refuted.
void Populate(const Site& site) {
  site.Feed("line", 1, 8);
  v1::Selection selection;
  selection.mutable_positions()->set_first(10);
  selection.mutable_positions()->set_last(14);
  Must(Exclude(*site["line"], selection));
  site.Settled("line");
  Must(site["line"]->Snapshot("early"));
  site.Feed("false", 1, 2, FalseLineSpec());
  site.Settled("false");
}

void ExpectLine(const Site& site, const std::string& store) {
  site.Feed(store, 8, 9);
  EXPECT_EQ(site.Audit(store).transitions, 45);
  const v1::Store status = site.Settled(store);
  EXPECT_EQ(status.excluded(), 5);
  EXPECT_LT(status.average_width(), 5);
  EXPECT_TRUE(site.Sound(store));
}

void ExpectPopulated(const Site& site) {
  EXPECT_TRUE(Must(site["false"]->record()).has_refutation());
  Must(RestoreSnapshot(site.registry(), *site["line"], "early", "restored"));
  ExpectLine(site, "line");
  ExpectLine(site, "restored");
}

TEST(Format, DataDirectoryAndExportOfFormat1Open) {
  const fs::path fixture = fs::path(QBOUND_FIXTURES) / "format-1";
  const Scratch scratch;
  fs::copy(fixture / "data", scratch / "data", fs::copy_options::recursive);
  const Site site(scratch / "data");
  ExpectPopulated(site);
  Must(site.Import("imported", ReadFile(fixture / "line.qbound")));
  ExpectLine(site, "imported");
}

// "pinned" has a live pin from its first 10 transitions, and has dropped 10 of its 30.
void PopulatePinned(const Site& site) {
  v1::Spec spec = LineSpec();
  spec.set_retention(20);
  site.Feed("pinned", 1, 2, spec);
  site.Settled("pinned");
  Must(PinVersion(*site["pinned"], {}));
  site.Feed("pinned", 3, 6);
  site.Settled("pinned");
  Must(site["pinned"]->Snapshot(""));
}

TEST(Format, DataDirectoryAndExportOfFormat2Open) {
  const fs::path fixture = fs::path(QBOUND_FIXTURES) / "format-2";
  const Scratch scratch;
  fs::copy(fixture / "data", scratch / "data", fs::copy_options::recursive);
  const Site site(scratch / "data");
  Must(site.Import("imported", ReadFile(fixture / "pinned.qbound")));
  for (const char* store : {"pinned", "imported"}) {
    site.Feed(store, 1, 6);
    const v1::Store status = site.Settled(store);
    EXPECT_EQ(status.transitions(), 30);
    EXPECT_EQ(status.dropped(), 10);
    v1::EvaluateResponse values;
    Must(Answer(*site[store], LinePoints(store), Never, values));
    EXPECT_EQ(values.version(), status.live_pin());
    EXPECT_TRUE(ContainsLineValues(LinePoints(store), values));
  }
}

// Run by hand, with --gtest_also_run_disabled_tests, when the format has been raised.
TEST(Format, DISABLED_WriteFixture) {
  const auto fixture =
      fs::path(QBOUND_FIXTURES) / ("format-" + std::to_string(storage::kFormatVersion));
  ASSERT_FALSE(fs::exists(fixture)) << "a fixture is never written again";
  const Site site(fixture / "data");
  PopulatePinned(site);
  WriteFile(fixture / "pinned.qbound", site.Export("pinned"));
}

TEST(Backup, TakenUnderWritesOpensAsADataDirectory) {
  const Scratch scratch;
  const Site site(scratch / "data");
  Populate(site);
  site.Feed("busy", 1, 3);
  std::jthread writer([&](const std::stop_token& stop) {
    for (int next = 4; !stop.stop_requested() && next < 500; ++next) site.Feed("busy", next, next);
  });
  const uint64_t before = site["busy"]->log()->size();
  const v1::BackupResponse report = Must(Backup(site.registry(), "nightly", Never));
  writer = {};
  EXPECT_EQ(report.stores(), 3);
  EXPECT_TRUE(Fails(Backup(site.registry(), "nightly", Never), Code::kAlreadyExists));
  EXPECT_TRUE(Fails(Backup(site.registry(), "../out", Never), Code::kInvalidArgument));

  const Site copy(report.path());
  EXPECT_GE(copy.Audit("busy").transitions, before);
  EXPECT_EQ(copy.Audit("busy").transitions + 50, report.transitions());
  ExpectPopulated(copy);
}

TEST(Backup, ReplacesAnOlderOneAndNothingElse) {
  const Scratch scratch;
  HostOptions options = Site::Options();
  options.backup_dir = scratch / "home";
  const Site site(scratch / "home/data", options);
  std::filesystem::create_directory(scratch / "home/other");
  for (const int sequence : {1, 2}) {
    site.Feed("s", sequence, sequence);
    Must(Backup(site.registry(), "daily", Never, true));
  }
  site.Feed("s", 3, 3);
  EXPECT_FALSE(Backup(site.registry(), "daily", [] { return true; }, true).ok());
  for (const char* name : {"data", "other"}) {
    EXPECT_TRUE(Fails(Backup(site.registry(), name, Never, true), Code::kAlreadyExists));
  }
  EXPECT_EQ(Site(scratch / "home/daily").Audit("s").last["c"], 2);
}

TEST(Backup, ThatIsGivenUpLeavesNothing) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 2);
  EXPECT_TRUE(Fails(Backup(site.registry(), "b", [] { return true; }), Code::kCancelled));
  EXPECT_TRUE(fs::is_empty(scratch / "data/backups"));
}

TEST(Export, ComesBackTheSameInChunksOfAnySize) {
  const Scratch scratch;
  const Site site(scratch / "data");
  Populate(site);
  const std::string file = site.Export("line");
  for (const size_t chunk : {1, 7, 1 << 20}) {
    const std::string name = "copy-" + std::to_string(chunk);
    Must(site.Import(name, file, chunk));
    EXPECT_EQ(site.Export(name), file);
  }
  ExpectLine(site, "copy-7");
  Must(site.Import("still-false", site.Export("false")));
  EXPECT_EQ(site["still-false"]->view()->guarantee(), v1::GUARANTEE_REFUTED);
}

TEST(Export, ThatIsCutOrChangedImportsNothing) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 2);
  const std::string file = site.Export("s");
  for (size_t place = 0; place < file.size(); place += 13) {
    std::string changed = file;
    changed[place] ^= 1;
    EXPECT_TRUE(Fails(site.Import("t", changed), Code::kInvalidArgument)) << place;
    EXPECT_TRUE(Fails(site.Import("t", file.substr(0, place)), Code::kInvalidArgument)) << place;
  }
  EXPECT_TRUE(Fails(site.Import("t", file + "x"), Code::kInvalidArgument));
  EXPECT_EQ(site.registry().List().size(), 1);
  for (const auto& entry : fs::directory_iterator(scratch / "data/stores")) {
    EXPECT_THAT(entry.path().filename(), ::testing::StartsWith("1."));
  }
}

TEST(Snapshots, UnnamedArePrunedAndTheFileStopsGrowing) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 20);
  site.Settled("s");
  Must(site["s"]->Snapshot("named"));
  const auto size_after = [&](int snapshots) {
    while (snapshots-- > 0) Must(site["s"]->Snapshot(""));
    return fs::file_size(scratch / "data/stores/1.snapshots.db");
  };
  const auto early = size_after(5);
  EXPECT_LT(size_after(20), 1.2 * early);
  std::vector<uint64_t> ids;
  for (const auto& entry : Must(site["s"]->snapshots().List())) ids.push_back(entry.id);
  EXPECT_THAT(ids, ::testing::ElementsAre(26, 25, 1));
}

}  // namespace
}  // namespace qbound::testing
