#include "client/writer.h"

#include <cmath>

#include "tests/client/line_store.h"

namespace qbound::client {
namespace {

using WriterTest = LineStore;

TEST_F(WriterTest, LosesAndDoublesNothingThroughKills) {
  Writer writer(client_, "line", {.capacity = 500, .batch_size = 50});
  for (int i = 0; i < 6000; ++i) {
    ASSERT_EQ(writer.Write(Step(i)), absl::OkStatus());
    ASSERT_LE(writer.pending(), 500);
    if (i % 1300 == 1299) server_.Restart(SIGKILL);
  }
  ASSERT_EQ(writer.Flush(), absl::OkStatus());
  ExpectLogOfSteps(6000);
}

TEST_F(WriterTest, AFullBufferRefusesAndKeepsWhatItHas) {
  server_.Stop(SIGKILL);
  Writer writer(client_, "line", {.capacity = 3});
  for (int i = 0; i < 3; ++i) ASSERT_EQ(writer.Write(Step(i)), absl::OkStatus());
  EXPECT_THAT(writer.Write(Step(3), 20ms), HasCode(absl::StatusCode::kDeadlineExceeded));
  EXPECT_THAT(writer.Flush(20ms), HasCode(absl::StatusCode::kDeadlineExceeded));
  server_.Start();
  ASSERT_EQ(writer.Flush(), absl::OkStatus());
  ExpectLogOfSteps(3);
}

TEST_F(WriterTest, ARefusedBatchEndsItAfterAllEarlierOnes) {
  Writer writer(client_, "line", {.batch_size = 1});
  v1::Transition too_long = Step(5);
  too_long.add_state(0);
  for (int i = 0; i < 10; ++i) writer.Write(i == 5 ? too_long : Step(i)).IgnoreError();
  EXPECT_THAT(writer.Flush(), HasCode(absl::StatusCode::kInvalidArgument));
  EXPECT_THAT(writer.Write(Step(5)), HasCode(absl::StatusCode::kInvalidArgument));
  ExpectLogOfSteps(5);
}

TEST_F(WriterTest, NotANumberIsRefusedAloneAndByName) {
  Writer writer(client_, "line");
  v1::Transition glitch = Step(0);
  glitch.set_next_state(0, NAN);
  EXPECT_THAT(writer.Write(glitch).ToString(), ::testing::HasSubstr("next_state"));
  ASSERT_EQ(writer.Write(Step(0)), absl::OkStatus());
  ASSERT_EQ(writer.Flush(), absl::OkStatus());
  ExpectLogOfSteps(1);
}

TEST_F(WriterTest, CanBeDestroyedWhileTheServerHangs) {
  Freeze();
  Writer writer(client_, "line");
  ASSERT_EQ(writer.Write(Step(0)), absl::OkStatus());
  EXPECT_THAT(writer.Flush(50ms), HasCode(absl::StatusCode::kDeadlineExceeded));
}

}  // namespace
}  // namespace qbound::client
