// The limits that no flag changes.
#include "server/store/limits.h"
#include "server/store/log/selection.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

TEST(Limit, NamedSnapshots) {
  const Scratch scratch(kInMemory);
  {
    auto file = Must(storage::SnapshotFile::Open(scratch / "snapshots"));
    for (int k = 0; k < limits::kNamedSnapshots; ++k) Must(file.Write(std::to_string(k), {}, {}));
  }
  SnapshotKeeper keeper("s", scratch / "snapshots");
  EXPECT_TRUE(Fails(keeper.Keep("more", {}), Code::kResourceExhausted, "delete one"));
  Must(keeper.Keep("", {}));
  Must(keeper.Delete("7"));
  Must(keeper.Keep("more", {}));
}

TEST(Limit, RunsOfExclusions) {
  const Scratch scratch;
  const Site site(scratch / "data");
  site.Feed("s", 1, 0);
  site.registry().host().learners.Stop();
  for (int k = 1; k <= 3; ++k) Must(site.Submit(LineBatch("s", "c", k, limits::kBatch)));
  Must(site["s"]->Revise([](storage::Record& record) {
    PositionSet alternate;
    for (int k = 0; k < limits::kExclusionRuns; ++k) alternate.Append(2 * k, 2 * k + 1);
    *record.mutable_exclusions() = alternate.ToRuns();
    return absl::OkStatus();
  }));
  v1::Selection one_more;
  one_more.mutable_positions()->set_first(250'000);
  one_more.mutable_positions()->set_last(250'000);
  EXPECT_TRUE(Fails(Exclude(*site["s"], one_more), Code::kResourceExhausted, "limit of 100000"));
  Must(site.Import("copy", site.Export("s"), 1 << 20));
  EXPECT_EQ(site["copy"]->Describe(false).excluded(), limits::kExclusionRuns);
}

TEST(Limit, WaitForANameThatAnImportHolds) {
  const Scratch scratch;
  const Site site(scratch / "data");
  const auto stalled = [&]() -> std::optional<std::string> {
    EXPECT_TRUE(Fails(site.registry().Create("s", LineSpec()), Code::kUnavailable, "try again"));
    return std::nullopt;
  };
  EXPECT_TRUE(Fails(ImportStore(site.registry(), "s", stalled), Code::kInvalidArgument));
  Must(site.registry().Create("s", LineSpec()));
}

}  // namespace
}  // namespace qbound::testing
