#include "client/command/simulation/driving.h"

#include "absl/strings/str_cat.h"
#include "client/command/terminal/cells.h"
#include "client/command/terminal/text.h"

namespace qbound::command {
namespace {

// Every run is judged on the same starts, which are not those of training.
constexpr uint64_t kFirstEpisodeSeed = 1000;

}  // namespace

std::vector<Episode> Drive(ClosedLoop& loop, const DrivingPlan& plan) {
  std::vector<Episode> episodes(plan.episodes);
  uint64_t seed = kFirstEpisodeSeed;
  for (Episode& episode : episodes) {
    for (loop.Reset(seed++, plan.steps, plan.start); !loop.over(); ++episode.steps) {
      ClosedLoop::Turn turn = loop.Step();
      episode.total_reward += turn.transition.reward();
      episode.terminated = turn.transition.terminated();
      if (plan.trace_every > 0 && episode.steps % plan.trace_every == 0) {
        episode.trace.push_back(std::move(turn));
      }
    }
    episode.final_state = loop.rig().state();
  }
  return episodes;
}

std::string TraceText(const Episode& episode, const v1::Spec& spec, const DrivingPlan& plan) {
  Row headings = {"STEP"};
  AppendNames(headings, spec.state());
  AppendReplyHeadings(headings, spec);
  Table table(headings);
  int step = 0;
  for (const ClosedLoop::Turn& turn : episode.trace) {
    Row row = {absl::StrCat(std::exchange(step, step + plan.trace_every))};
    AppendNumbers(row, turn.transition.state());
    if (turn.dropped) {
      AppendNumbers(row, turn.transition.action());
      row.emplace_back("dropped");
    } else {
      AppendReply(row, turn.reply);
    }
    table.Add(std::move(row));
  }
  return table.Text();
}

}  // namespace qbound::command
