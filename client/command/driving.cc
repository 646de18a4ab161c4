#include "client/command/driving.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/command/text.h"
#include "client/controller.h"

namespace qbound::command {
namespace {

// Every run is judged on the same starts, which are not those of training.
constexpr uint64_t kFirstEpisodeSeed = 1000;

Episode DriveEpisode(Session& session, client::Controller& controller, const plants::Plant& plant,
                     const DrivingPlan& plan, plants::Vector state) {
  Row headings = {"STEP"};
  AppendNames(headings, plant.spec.state());
  AppendReplyHeadings(headings, plant.spec);
  Table trace(headings);

  Episode episode;
  for (; episode.steps < plan.steps && !episode.terminated; ++episode.steps) {
    const client::Decision decision = controller.Act(state, {}, session.timeout(), plan.policy);
    Must(decision.reply.status());
    if (plan.trace_every > 0 && episode.steps % plan.trace_every == 0) {
      Row row = {absl::StrCat(episode.steps)};
      AppendNumbers(row, state);
      AppendReply(row, *decision.reply);
      trace.Add(std::move(row));
    }
    plants::Step step = plant.step(state, decision.action);
    episode.total_reward += step.reward;
    episode.terminated = step.terminated;
    state = std::move(step.next_state);
  }
  episode.final_state = std::move(state);
  if (plan.trace_every > 0 && !session.json()) std::cout << trace.Text() << "\n";
  return episode;
}

}  // namespace

std::vector<Episode> Drive(Session& session, const plants::Plant& plant, const std::string& store,
                           const DrivingPlan& plan) {
  client::Controller controller(session.client(), store);
  std::vector<Episode> episodes;
  for (int i = 0; i < plan.episodes; ++i) {
    plants::Random random(kFirstEpisodeSeed + i);
    const plants::Vector start = plan.start.empty() ? plant.Start(random) : plan.start;
    episodes.push_back(DriveEpisode(session, controller, plant, plan, start));
  }
  return episodes;
}

}  // namespace qbound::command
