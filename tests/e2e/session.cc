#include "tests/e2e/session.h"

namespace qbound::testing {

double Uniform(Random& random, double lo, double hi) {
  return std::uniform_real_distribution(lo, hi)(random);
}

v1::Point PointOf(const Vector& state, const Vector& action) {
  v1::Point point;
  point.mutable_state()->Add(state.begin(), state.end());
  point.mutable_action()->Add(action.begin(), action.end());
  return point;
}

Points RandomPoints(const v1::Spec& spec, int count, Random& random) {
  const plants::Plant plant{.spec = spec};
  Points points(count);
  for (v1::Point& point : points) point = plant.RandomPoint(random);
  return points;
}

Points WithoutActions(Points points) {
  for (v1::Point& point : points) point.clear_action();
  return points;
}

const plants::Plant& Builtin(const char* name) { return *plants::Find(name); }

Simulator SimulatorOf(const char* name) {
  return [&plant = Builtin(name)](const v1::Point& point) { return plant.Simulate(point); };
}

Interval LineTruth(const v1::Point& point) {
  const double x = point.state(0);
  const double distance = point.action().empty()
                              ? std::max(std::abs(x) - 0.1, 0.0)
                              : std::abs(std::clamp(x + 0.1 * point.action(0), -1.0, 1.0));
  double value = 0;
  for (int k = 0; k <= 10; ++k) value -= std::pow(0.8, k) * std::max(distance - 0.1 * k, 0.0);
  return Interval{value, value}.Widened(1e-14);
}

Session::Session()
    : client_(Must(client::Client::Connect({.address = server_.address(), .wait_for_server = true}))
                  .WithTimeout(std::chrono::seconds(280))) {}

v1::Store Session::Create(const std::string& store, const v1::Spec& spec) {
  store_ = store;
  v1::CreateStoreRequest request = Request();
  *request.mutable_spec() = spec;
  return Must(client_.CreateStore(request)).store();
}

v1::Store Session::Update(const v1::Spec& spec) {
  v1::UpdateStoreRequest request = Request();
  *request.mutable_spec() = spec;
  return Must(client_.UpdateStore(request)).store();
}

v1::Store Session::Get() { return Must(client_.GetStore(Request())).store(); }

v1::Store Session::Settle() {
  Must(client_.Settle(Request()));
  return Get();
}

absl::StatusOr<v1::SubmitResponse> Session::Submit(const std::vector<v1::Transition>& transitions) {
  v1::SubmitRequest request = Request();
  request.mutable_transitions()->Add(transitions.begin(), transitions.end());
  return client_.Submit(request);
}

v1::Store Session::Feed(const Points& points, const Simulator& simulate) {
  std::vector<v1::Transition> transitions;
  std::ranges::transform(points, std::back_inserter(transitions), simulate);
  Must(Submit(transitions));
  return Settle();
}

v1::Store Session::Train(int total, int batch, const Simulator& simulate,
                         const std::vector<v1::Range>& starts) {
  v1::Store store;
  for (; total > 0; total -= batch) store = Feed(Suggest(std::min(batch, total), starts), simulate);
  return store;
}

Points Session::Suggest(int count, const std::vector<v1::Range>& starts) {
  v1::SuggestRequest request = Request();
  request.set_count(count);
  request.mutable_starts()->Add(starts.begin(), starts.end());
  const v1::SuggestResponse reply = Must(client_.Suggest(request));
  return {reply.points().begin(), reply.points().end()};
}

v1::EvaluateResponse Session::Evaluate(const Points& points) {
  v1::EvaluateRequest request = Request();
  request.mutable_points()->Add(points.begin(), points.end());
  return Must(client_.Evaluate(request));
}

absl::StatusOr<v1::ActResponse> Session::Act(const Vector& state, v1::Policy policy,
                                             const std::string& more) {
  v1::ActRequest request = Request(more);
  request.mutable_state()->Add(state.begin(), state.end());
  request.set_policy(policy);
  return client_.Act(request);
}

double Session::MeanWidth(const Points& points) {
  const v1::EvaluateResponse reply = Evaluate(points);
  double sum = 0;
  for (const v1::Value& value : reply.values()) sum += value.upper() - value.lower();
  return sum / reply.values_size();
}

int Session::Misses(const Points& points, const Truth& truth, const Points& seen) {
  const v1::EvaluateResponse reply = Evaluate(seen.empty() ? points : seen);
  if (reply.guarantee() != v1::GUARANTEE_CERTIFIED) throw std::runtime_error(Get().DebugString());
  int misses = 0;
  for (int k = 0; k < std::ssize(points); ++k) {
    const Interval value = truth(points[k]);
    misses += !(reply.values(k).lower() <= value.hi && value.lo <= reply.values(k).upper());
  }
  return misses;
}

}  // namespace qbound::testing
