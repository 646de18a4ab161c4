#include "client/command/simulation/closed_loop.h"

#include <numeric>

#include "server/expression/reward_names.h"

namespace qbound::command {

ClosedLoop::ClosedLoop(Session& session, const plants::Plant& plant, Wiring wiring,
                       std::optional<v1::ActRequest> request)
    : spec_(plant.spec),
      wiring_(std::move(wiring)),
      request_(std::move(request)),
      timeout_(session.timeout()),
      rig_(plant, wiring_.flaws),
      past_(spec_),
      controller_(session.client(), request_ ? request_->store() : "") {
  if (!spec_.reward().empty())
    reward_ = Must(Expression::Parse(spec_.reward(), RewardNames(spec_)));
}

void ClosedLoop::Reset(uint64_t seed, int steps, const plants::Vector& start) {
  action_ = plants::RestingAction(spec_);
  past_.Start(rig_.Reset(seed, start), action_);
  losses_.seed(~seed);
  step_ = 0;
  steps_ = steps;
}

plants::Vector ClosedLoop::Parameters() const {
  if (!wiring_.parameters.empty()) {
    return wiring_.parameters[step_ * wiring_.parameters.size() / steps_];
  }
  plants::Vector middles;
  for (const v1::Axis& axis : spec_.parameters()) {
    middles.push_back(std::midpoint(axis.min(), axis.max()));
  }
  return middles;
}

v1::ActResponse ClosedLoop::Ask(const plants::Vector& baseline) {
  v1::ActRequest request = *request_;
  const auto set = [](auto* field, const plants::Vector& numbers) {
    field->Assign(numbers.begin(), numbers.end());
  };
  set(request.mutable_state(), past_.state());
  set(request.mutable_parameters(), Parameters());
  set(request.mutable_baseline(), baseline);
  set(request.mutable_max_deviation(), wiring_.max_deviation);
  set(request.mutable_max_change(), wiring_.max_change);
  if (!wiring_.max_change.empty()) set(request.mutable_previous_action(), action_);
  return Must(controller_.Act(std::move(request), {}, timeout_).reply);
}

double ClosedLoop::Reward(const v1::Transition& step) const {
  plants::Vector inputs;
  const auto add = [&](const auto& numbers) {
    inputs.insert(inputs.end(), numbers.begin(), numbers.end());
  };
  add(step.state());
  add(Parameters());
  add(step.action());
  add(step.next_state());
  inputs.push_back(step.terminated() ? 1 : 0);
  return (*reward_)(inputs.data());
}

ClosedLoop::Turn ClosedLoop::Step() {
  Turn turn{.known = past_.known()};
  plants::Vector baseline;
  if (!wiring_.baseline_gains.empty()) {
    baseline = plants::LinearAction(spec_, wiring_.baseline_gains, past_.state());
  }
  if (request_) turn.reply = Ask(baseline);
  turn.dropped = std::bernoulli_distribution(wiring_.drop)(losses_);
  if (request_ && !turn.dropped) {
    action_.assign(turn.reply.action().begin(), turn.reply.action().end());
  } else if (!baseline.empty()) {
    action_ = baseline;
  }

  v1::Transition& step = turn.transition;
  step.mutable_state()->Add(past_.state().begin(), past_.state().end());
  step.mutable_action()->Add(action_.begin(), action_.end());
  const plants::Step outcome = rig_.Apply(action_);
  past_.Advance(action_, outcome.next_state);
  step.mutable_next_state()->Add(past_.state().begin(), past_.state().end());
  step.set_terminated(outcome.terminated);
  step.set_reward(reward_ ? Reward(step) : outcome.reward);
  step_ = outcome.terminated ? steps_ : step_ + 1;
  return turn;
}

}  // namespace qbound::command
