#include "tests/bench/papers/trial.h"

#include <google/protobuf/util/json_util.h>

#include "server/space/box.h"

namespace qbound::papers {

Trial::Trial(const Json& request)
    : plant_(plants::Find(request.at("plant").get<std::string>())),
      random_(request.value("seed", 1)) {
  if (plant_ == nullptr) throw std::invalid_argument("no such plant");
  storage::Record record;
  const auto parsed = google::protobuf::util::JsonStringToMessage(
      request.value("spec", Json::object()).dump(), record.mutable_spec());
  if (!parsed.ok()) throw std::invalid_argument(parsed.ToString());
  record.mutable_spec()->MergeFrom(plant_->spec);
  syllabus_ = Syllabus::From(record).value();
}

Point Trial::RandomPoint() {
  Point shares{};
  for (int i = 0; i < space().size(); ++i) shares[i] = std::uniform_real_distribution()(random_);
  return PointAt(space(), space().box(), shares);
}

Point Trial::Start(plants::Random& random) const {
  Point state{};
  std::ranges::copy(plant_->Start(random), state.begin());
  return state;
}

Transition Trial::Step(const Point& from) {
  Point numbers{};
  for (int i = 0; i < space().size(); ++i) numbers[i] = space().axes[i].Decode(from[i]);
  const std::span all(numbers.data(), space().size());
  const plants::Step step = plant_->step(all.first(space().states), all.subspan(space().states));
  Transition transition{
      .from = from, .reward = step.reward, .terminated = step.terminated, .position = position_++};
  std::ranges::copy(step.next_state, transition.to.begin());
  return transition;
}

std::vector<Transition> Trial::Episode(Point state, const Controller& controller) {
  std::vector<Transition> steps;
  do {
    steps.push_back(Step(controller(state)));
    state = steps.back().to;
  } while (!steps.back().terminated && std::ssize(steps) < plant_->episode_steps);
  return steps;
}

Estimator Trial::MakeEstimator() const {
  return {space(), syllabus_->declaration.discount, kTrialMemory, {.mesh = syllabus_->mesh}};
}

}  // namespace qbound::papers
