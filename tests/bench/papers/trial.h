// One experiment on the server's own learners. It runs them in this process, so that their CPU time
// stands alone, as it does in the papers.
#pragma once

#include <ctime>
#include <nlohmann/json.hpp>

#include "client/plants/plant.h"
#include "server/estimate/estimator.h"
#include "server/store/spec/syllabus.h"

namespace qbound::papers {

using Json = nlohmann::json;
using Controller = std::function<Point(const Point& state)>;

inline constexpr size_t kTrialMemory = size_t{4} << 30;

// A built-in plant, in the server's coordinates. The request names the "plant", and may give a
// "seed" and a "spec" to merge into the plant's.
class Trial {
 public:
  explicit Trial(const Json& request);

  const plants::Plant& plant() const { return *plant_; }
  const Syllabus& syllabus() const { return *syllabus_; }
  const Space& space() const { return syllabus_->space(); }
  plants::Random& random() { return random_; }

  Point RandomPoint();
  Point Start(plants::Random& random) const;
  Transition Step(const Point& from);
  // To its end, or for as long as the plant's episodes last.
  std::vector<Transition> Episode(Point state, const Controller& controller);

  Estimator MakeEstimator() const;

 private:
  const plants::Plant* plant_;
  std::shared_ptr<const Syllabus> syllabus_;
  plants::Random random_;
  uint64_t position_ = 0;
};

inline double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

inline void Settle(Learner& learner) {
  while (learner.Work()) continue;
}

// The experiments.
Json NarrowBounds(const Json& request);
Json Steer(const Json& request);
Json MapValues(const Json& request);
Json Balance(const Json& request);

}  // namespace qbound::papers
