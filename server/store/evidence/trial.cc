#include "server/store/evidence/trial.h"

#include "absl/strings/str_format.h"
#include "server/frozen/past.h"
#include "server/space/dimension.h"
#include "server/store/inputs.h"
#include "server/store/queries/answers.h"
#include "server/store/queries/policy.h"
#include "server/store/queries/query.h"

namespace qbound {
namespace {

constexpr uint32_t kMostEpisodes = 10'000;
constexpr uint32_t kMostSteps = 1'000'000;
constexpr size_t kLongestLabel = 2000;

absl::Status CompleteTrial(v1::Trial& trial) {
  trial.DiscardUnknownFields();
  if (trial.episodes() == 0) trial.set_episodes(100);
  if (trial.steps() == 0) trial.set_steps(1000);
  if (!trial.has_confidence()) trial.set_confidence(0.95);
  if (trial.episodes() > kMostEpisodes) return Invalid("episodes", "must be at most 10,000");
  if (trial.steps() > kMostSteps) return Invalid("steps", "must be at most a million");
  if (!(trial.confidence() >= 0.5 && trial.confidence() <= 0.999999)) {
    return Invalid("confidence", "must be from 0.5 to 0.999999");
  }
  if (trial.policy() == v1::POLICY_EXPLORE) return Invalid("policy", "must not be to explore");
  if (trial.limits_size() > kMaxAxes) return Invalid("limits", "are more than there are axes");
  if (trial.controller().size() > kLongestLabel)
    return Invalid("controller", "is over 2,000 bytes");
  if (trial.simulator().size() > kLongestLabel) return Invalid("simulator", "is over 2,000 bytes");
  return absl::OkStatus();
}

// By the expression if there is one, in the order of RewardNames.
absl::StatusOr<double> RewardFor(const Syllabus& syllabus, const Numbers& state,
                                 const Numbers& parameters, const Tally::Row& next,
                                 const v1::Observation& observation) {
  if (!syllabus.reward) {
    if (!observation.has_reward())
      return Invalid("reward", "is missing; send it, also when it is 0");
    return observation.reward();
  }
  std::vector<double> inputs;
  for (const Numbers* part : {&state, &parameters, &next.action(), &next.state()}) {
    inputs.insert(inputs.end(), part->begin(), part->end());
  }
  inputs.push_back(observation.terminated() ? 1 : 0);
  return (*syllabus.reward)(inputs.data());
}

}  // namespace

TrialSession::TrialSession(std::shared_ptr<Store> store, std::shared_ptr<const View> view,
                           v1::Trial trial, Tally tally, uint64_t transitions)
    : store_(std::move(store)),
      view_(std::move(view)),
      trial_(std::move(trial)),
      tally_(std::move(tally)),
      transitions_(transitions) {
  for (const Axis& axis : view_->space().axes) axes_.push_back(DimensionOf(axis));
}

absl::StatusOr<TrialSession> TrialSession::Begin(std::shared_ptr<Store> store, v1::Trial trial,
                                                 v1::VerifyResponse& reply) {
  QB_RETURN_IF_ERROR(CompleteTrial(trial));
  // The caller's controller is judged by the store's present spec, unless a version is named.
  if (!trial.controller().empty() && trial.version().empty()) trial.set_version(kLatest);
  QB_ASSIGN_OR_RETURN(const Served served, Serve(*store, trial.version()));
  if (trial.controller().empty() && served.view->version.empty()) return NothingLearned();
  trial.set_version(served.view->version);
  Point scratch{};
  QB_RETURN_IF_ERROR(EncodeParameters(trial.parameters(), served.view->space(), scratch));
  QB_ASSIGN_OR_RETURN(Tally tally, Tally::For(trial, served.view->syllabus));
  const uint64_t transitions = served.transitions.value_or(store->log()->size());
  reply.set_reset(tally.seed());
  return TrialSession(std::move(store), served.view, std::move(trial), std::move(tally),
                      transitions);
}

absl::Status TrialSession::Observe(const v1::VerifyRequest& request) {
  const Space& space = view_->space();
  const QbLayout layout{.states = space.states,
                        .actions = space.actions(),
                        .state = axes_.data(),
                        .action = axes_.data() + space.states};
  Point point{};
  Numbers measured = request.observation().state();
  if (measured.size() != QbMeasured(&layout)) {
    return Invalid("state", absl::StrFormat("has %d numbers, and the store measures %d axes",
                                            measured.size(), QbMeasured(&layout)));
  }
  // An expression sees angles within their range, as it does in learning.
  for (int i = 0; i < measured.size(); ++i) measured[i] = QbIntoRange(&axes_[i], measured[i]);
  const Numbers before = row_.state();
  row_.mutable_state()->Resize(space.states, 0);
  double* state = row_.mutable_state()->mutable_data();
  if (!resetting_ && !trial_.controller().empty()) {
    QB_RETURN_IF_ERROR(Encode("action", request.action(), space, ActionAxes(space), point));
    *row_.mutable_action() = request.action();
  }
  if (resetting_) {
    QbFirstState(&layout, measured.data(), nullptr, state);
  } else {
    QbNextState(&layout, row_.action().data(), measured.data(), state);
  }
  QB_RETURN_IF_ERROR(Encode("state", row_.state(), space, StateAxes(space), point));
  if (resetting_) {
    ends_.push_back({.first = point});
  } else {
    QB_ASSIGN_OR_RETURN(
        const double reward,
        RewardFor(*view_->syllabus, before, trial_.parameters(), row_, request.observation()));
    QB_RETURN_IF_ERROR(CheckNumber("reward", reward));
    row_.set_reward(reward);
  }
  ends_.back().last = point;
  tally_.Add(row_);
  return absl::OkStatus();
}

absl::Status TrialSession::Choose(v1::VerifyResponse::Step& step) {
  if (!trial_.controller().empty()) return absl::OkStatus();
  v1::ActRequest request;
  *request.mutable_state() = row_.state();
  *request.mutable_parameters() = trial_.parameters();
  request.set_policy(trial_.policy());
  v1::ActResponse reply;
  QB_RETURN_IF_ERROR(Act(*view_, request, 0, reply));
  *row_.mutable_action() = *step.mutable_action() = reply.action();
  return absl::OkStatus();
}

absl::Status TrialSession::Conclude(const Cancelled& cancelled, v1::Evidence& evidence) {
  QB_RETURN_IF_ERROR(store_->AwaitReady(cancelled));
  evidence = std::move(tally_).Finish();
  QB_RETURN_IF_ERROR(AddHashes(*store_, *view_, transitions_, cancelled, evidence));
  AddCertificates(*view_, *store_->view(), ends_, evidence);
  evidence.set_text(EvidenceText(evidence));
  return absl::OkStatus();
}

absl::Status TrialSession::Step(const v1::VerifyRequest& request, const Cancelled& cancelled,
                                v1::VerifyResponse& reply) {
  if (const absl::Status seen = Observe(request); !seen.ok()) {
    return {seen.code(), absl::StrFormat("%s (at step %d of the episode with seed %d)",
                                         seen.message(), row_.step(), tally_.seed())};
  }
  const bool terminated = !resetting_ && request.observation().terminated();
  resetting_ = terminated || row_.step() == trial_.steps();
  if (!resetting_) {
    row_.set_step(row_.step() + 1);
    return Choose(*reply.mutable_step());
  }
  tally_.EndEpisode(terminated);
  row_.Clear();
  if (std::cmp_equal(tally_.episodes(), trial_.episodes())) {
    return Conclude(cancelled, *reply.mutable_evidence());
  }
  reply.set_reset(tally_.seed());
  return absl::OkStatus();
}

}  // namespace qbound
