#include "client/loop.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/frozen_policy.h"
#include "server/frozen/fallback.h"

namespace qbound::client {
namespace {

absl::Status CheckReach(const char* field, std::span<const double> reach, const v1::Spec& spec) {
  const auto sound = [](double number) { return number >= 0; };
  if (std::ssize(reach) == spec.action_size() && std::ranges::all_of(reach, sound)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      field, ": give a number for each action axis, from 0 to infinity, which allows any action"));
}

void Assign(google::protobuf::RepeatedField<double>* field, std::span<const double> numbers) {
  field->Assign(numbers.begin(), numbers.end());
}

const double* IfOfLength(std::span<const double> numbers, int length) {
  return std::ssize(numbers) == length ? numbers.data() : nullptr;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Loop>> Loop::Open(const Client& client, const std::string& store,
                                                 LoopOptions options) {
  v1::GetStoreRequest request;
  request.set_store(store);
  const auto reply = client.GetStore(request);
  if (!reply.ok()) return reply.status();
  const v1::Spec& spec = reply->store().spec();
  absl::Status status = CheckReach("max_deviation", options.max_deviation, spec);
  if (!options.max_change.empty())
    status.Update(CheckReach("max_change", options.max_change, spec));
  if (!status.ok()) return status;
  return std::unique_ptr<Loop>(new Loop(client, store, spec, std::move(options)));
}

Loop::Loop(const Client& client, const std::string& store, const v1::Spec& spec,
           LoopOptions options)
    : options_(std::move(options)),
      needs_reward_(spec.reward().empty()),
      past_(spec),
      controller_(client, store, options_.buffer) {}

absl::Status Loop::Start(std::span<const double> measurement, std::span<const double> action) {
  due_ = Due::kStart;
  absl::Status status = CheckLength("measurement", measurement, past_.measured());
  if (!action.empty()) status.Update(CheckLength("action", action, layout().actions));
  if (!status.ok()) return status;
  past_.Start(measurement, action);
  action_.assign(action.begin(), action.end());
  due_ = Due::kAct;
  return absl::OkStatus();
}

std::vector<double> Loop::Fallback(std::span<const double> baseline) const {
  const int axes = layout().actions;
  const QbQuery query{.state = IfOfLength(state(), layout().states),
                      .parameters = nullptr,
                      .baseline = IfOfLength(baseline, axes),
                      .max_deviation = IfOfLength(options_.max_deviation, axes),
                      .previous_action = IfOfLength(action_, axes),
                      .max_change = IfOfLength(options_.max_change, axes)};
  std::vector<double> action(axes);
  QbFallback(&layout(), &query, action.data());
  return action;
}

Decision Loop::Ask(std::span<const double> baseline, std::span<const double> parameters) {
  Question question{state(), parameters, baseline, options_.max_deviation};
  if (!action_.empty() && !options_.max_change.empty()) {
    action_ = Fallback({});  // the caller may have reported one beyond the range
    question.previous_action = action_;
    question.max_change = options_.max_change;
  }
  const absl::StatusOr<Answer> fallback = Decide(nullptr, layout(), question);
  if (!fallback.ok()) return {Fallback(baseline), fallback.status()};
  v1::ActRequest request;
  Assign(request.mutable_state(), question.state);
  Assign(request.mutable_parameters(), question.parameters);
  Assign(request.mutable_baseline(), question.baseline);
  Assign(request.mutable_max_deviation(), question.max_deviation);
  Assign(request.mutable_previous_action(), question.previous_action);
  Assign(request.mutable_max_change(), question.max_change);
  request.set_policy(options_.policy);
  request.set_version(options_.version);
  return controller_.Act(std::move(request), fallback->action(), options_.timeout);
}

Decision Loop::Act(std::span<const double> baseline, std::span<const double> parameters) {
  if (due_ != Due::kAct) {
    due_ = Due::kStart;  // the plant is about to take a step that the past would lack
    action_ = Fallback(baseline);
    return {action_, absl::FailedPreconditionError("call Start, and then Act and Observe in turn")};
  }
  Decision decision = Ask(baseline, parameters);
  action_ = decision.action;
  due_ = Due::kObserve;
  return decision;
}

absl::Status Loop::Observe(std::span<const double> measurement, const Outcome& outcome) {
  if (std::exchange(due_, Due::kStart) != Due::kObserve) {
    return absl::FailedPreconditionError("call Start, and then Act and Observe in turn");
  }
  if (!outcome.applied.empty()) action_.assign(outcome.applied.begin(), outcome.applied.end());
  absl::Status status = CheckLength("measurement", measurement, past_.measured());
  status.Update(CheckLength("action", action_, layout().actions));
  if (!status.ok()) return status;

  v1::Transition step;
  const bool known = past_.known();
  Assign(step.mutable_state(), state());
  past_.Advance(action_, measurement);
  if (!outcome.terminated) due_ = Due::kAct;
  if (needs_reward_ && !outcome.reward) {
    return absl::InvalidArgumentError("reward: is missing; give it, also when it is 0");
  }
  if (!QbIsStep(&layout(), step.state().data(), action_.data(), state().data())) {
    return absl::InvalidArgumentError(
        "the step is not logged: give finite measurements, and an action within its range");
  }
  if (!known) return absl::OkStatus();
  Assign(step.mutable_action(), action_);
  Assign(step.mutable_next_state(), state());
  if (outcome.reward) step.set_reward(*outcome.reward);
  if (outcome.duration) step.set_duration(*outcome.duration);
  step.set_terminated(outcome.terminated);
  return controller_.Record(std::move(step));
}

}  // namespace qbound::client
