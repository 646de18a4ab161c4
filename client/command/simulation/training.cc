#include "client/command/simulation/training.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/command/terminal/progress.h"
#include "client/command/terminal/text.h"
#include "client/writer.h"

namespace qbound::command {
namespace {

// Samples anywhere in the box, as only a simulator can. Gather returns once all is on disk.
class PointSampler {
 public:
  PointSampler(Session& session, const plants::Plant& plant, const std::string& store,
               const TrainingPlan& plan, plants::Random& random)
      : session_(session),
        plant_(plant),
        random_(random),
        suggested_(plan.sampling == Sampling::kSuggested),
        writer_(session.client(), store) {
    request_.set_store(store);
    if (plan.gap) request_.mutable_starts()->Add(plant.starts.begin(), plant.starts.end());
  }

  void Gather(uint64_t count, TrainingResult&) {
    if (suggested_) {
      request_.set_count(count);
      const auto response = Must(session_.client().Suggest(request_));
      for (const v1::Point& point : response.points()) Sample(point);
    } else {
      while (count-- > 0) Sample(plant_.RandomPoint(random_));
    }
    Send();
    Must(writer_.Flush(session_.timeout()));
  }

 private:
  void Sample(const v1::Point& point) {
    batch_.push_back(plant_.Simulate(point));
    if (std::ssize(batch_) == client::BufferOptions().batch_size) Send();
  }

  // In whole batches, or the learners would begin on the first few steps, and then begin again.
  void Send() {
    Must(writer_.Write(batch_, session_.timeout()));
    batch_.clear();
  }

  Session& session_;
  const plants::Plant& plant_;
  plants::Random& random_;
  bool suggested_;
  v1::SuggestRequest request_;
  std::vector<v1::Transition> batch_;
  client::Writer writer_;
};

// Explores from resets, as a real plant must. An episode goes on from one round to the next.
class EpisodeSampler {
 public:
  EpisodeSampler(Session& session, const plants::Plant& plant, const std::string& store,
                 const Wiring& wiring, plants::Random& random)
      : plant_(plant),
        random_(random),
        timeout_(session.timeout()),
        loop_(session, plant, wiring, Exploring(store)) {}

  void Gather(uint64_t count, TrainingResult& result) {
    double gain = 0;
    double gains = 0;
    // Held back until the round ends, so that a seed gives the same run on a machine of any speed.
    std::vector<v1::Transition> steps;
    while (count-- > 0) {
      if (loop_.over()) loop_.Reset(random_(), plant_.episode_steps);
      ClosedLoop::Turn turn = loop_.Step();
      result.terminated += turn.transition.terminated();
      result.outside_envelope += turn.reply.outside_envelope();
      result.dropped += turn.dropped;
      if (turn.reply.has_expected_gain()) {
        gain += turn.reply.expected_gain();
        result.expected_gain = gain / ++gains;
      }
      if (turn.known) steps.push_back(std::move(turn.transition));
    }
    for (v1::Transition& step : steps) Must(loop_.controller().Record(std::move(step)));
    Must(loop_.controller().Flush(timeout_));
  }

 private:
  // A pin would go on exploring what is known by now.
  static v1::ActRequest Exploring(const std::string& store) {
    v1::ActRequest request;
    request.set_store(store);
    request.set_policy(v1::POLICY_EXPLORE);
    request.set_version("latest");
    return request;
  }

  const plants::Plant& plant_;
  plants::Random& random_;
  client::Duration timeout_;
  ClosedLoop loop_;
};

// A simulator outruns the learners, so it waits for them between rounds. Rounds that grow with the
// log keep the cost of all the waits proportional to that of the last.
uint64_t RoundSize(uint64_t logged, Sampling sampling, const v1::Spec& spec) {
  if (sampling == Sampling::kRandom) return std::clamp<uint64_t>(logged, 250, 100'000);
  // Under value slopes a batch of suggestions spreads itself, so it may be larger.
  const int share = sampling == Sampling::kOnline ? 10 : spec.has_value_slopes() ? 2 : 4;
  return std::clamp<uint64_t>(logged / share, 10, 100'000);
}

double MeasureGap(Session& session, const plants::Plant& plant, const std::string& store,
                  double wanted) {
  v1::ForecastRequest request;
  request.set_store(store);
  request.set_width(wanted);
  request.mutable_starts()->Add(plant.starts.begin(), plant.starts.end());
  return Must(session.client().Forecast(request)).width();
}

template <typename Sampler>
TrainingResult RunRounds(Session& session, const plants::Plant& plant, const v1::Store& store,
                         const TrainingPlan& plan, Sampler sampler) {
  const auto start = std::chrono::steady_clock::now();
  v1::SettleRequest settle;
  settle.set_store(store.name());
  Progress progress(session, "training");
  TrainingResult result;
  double first_gap = 0;
  while (true) {
    Must(session.client().Settle(settle));
    if (plan.gap) result.gap = MeasureGap(session, plant, store.name(), *plan.gap);
    result.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

    double share = std::max(result.transitions / std::max<double>(plan.transitions, 1),
                            result.seconds / plan.seconds);
    std::string detail = absl::StrCat(result.transitions, " transitions");
    if (plan.gap) {
      first_gap = std::max(first_gap, *result.gap);
      share = *result.gap <= *plan.gap ? 1
                                       : std::max(share, std::log(first_gap / *result.gap) /
                                                             std::log(first_gap / *plan.gap));
      detail += ", gap " + Number(*result.gap);
    }
    if (plan.transitions > 0) progress.Show(share, detail);
    if (share >= 1 || result.transitions == plan.transitions) return result;

    // The last rounds are short, or several simulators would each go a round past the gap.
    const double part = plan.gap ? std::clamp(2 * (*result.gap / *plan.gap - 1), 0.125, 1.0) : 1;
    const auto basis = static_cast<uint64_t>(part * (store.transitions() + result.transitions));
    const uint64_t count = std::min(RoundSize(basis, plan.sampling, store.spec()),
                                    plan.transitions - result.transitions);
    sampler.Gather(count, result);
    result.transitions += count;
  }
}

}  // namespace

TrainingResult Train(Session& session, const plants::Plant& plant, const std::string& store,
                     const TrainingPlan& plan, const Wiring& wiring) {
  const v1::Store before = session.GetStore(store);
  // With the log's length in the seed, a second run does not repeat the first.
  std::seed_seq seeds = {plan.seed, before.transitions()};
  plants::Random random(seeds);
  if (plan.sampling == Sampling::kOnline) {
    return RunRounds(session, plant, before, plan,
                     EpisodeSampler(session, plant, store, wiring, random));
  }
  return RunRounds(session, plant, before, plan, PointSampler(session, plant, store, plan, random));
}

}  // namespace qbound::command
