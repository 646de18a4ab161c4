#include <cstring>

#include "absl/strings/str_cat.h"
#include "tests/e2e/session.h"

namespace qbound::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class FixedMeshes : public Session {
 protected:
  static v1::Spec WithMesh(v1::Spec spec, const std::string& text) {
    const v1::FixedMesh mesh = Text{text};
    *spec.mutable_mesh() = mesh;
    return spec;
  }

  double EstimateAt(const Vector& state, const Vector& action = {}) {
    return Evaluate({PointOf(state, action)}).values(0).estimate();
  }

  // The root mean square distance from `truth` at the 11 × 11 vertices of the puddle world.
  double PuddleError(const std::array<std::array<double, 11>, 11>& truth) {
    Points points;
    for (int k = 0; k < 121; ++k)
      points.push_back(PointOf({(k - k % 11) / 110.0, k % 11 / 10.0}, {}));
    const auto values = Evaluate(points).values();
    double squares = 0;
    for (int k = 0; k < 121; ++k)
      squares += std::pow(values[k].estimate() - truth[k / 11][k % 11], 2);
    return std::sqrt(squares / 121);
  }
};

// Moves of 0.1 lead from vertex to vertex, so these are shortest paths and nothing is interpolated.
std::array<std::array<double, 11>, 11> PuddleValues() {
  std::array<std::array<double, 11>, 11> values{};
  for (auto& row : values) row.fill(-1e9);
  for (int visit = 0; visit < 40 * 121 * 4; ++visit) {
    const int i = visit / 44 % 11;
    const int j = visit / 4 % 11;
    const auto step =
        Builtin("puddle-world").step(Vector{i / 10.0, j / 10.0}, Vector{visit % 4 * 1.0});
    const double next =
        values[std::lround(10 * step.next_state[0])][std::lround(10 * step.next_state[1])];
    values[i][j] = std::max(values[i][j], step.reward + (step.terminated ? 0 : next));
  }
  return values;
}

TEST_F(FixedMeshes, EveryLearnerFindsThePuddleWorldsShortestPathsAndKeepsThemOverARestart) {
  const auto truth = PuddleValues();
  for (const auto& [learner, laps] : {std::pair("VALUE_ITERATION", 1),
                                      {"Q_LEARNING step_size: 1", 25},
                                      {"NEAREST_Q_LEARNING step_size: 1", 25}}) {
    SCOPED_TRACE(learner);
    Create(absl::StrCat("puddle", std::strlen(learner)),
           WithMesh(Builtin("puddle-world").spec,
                    absl::StrCat("vertices: [11, 11, 0] learner: LEARNER_", learner)));
    const v1::Store store = Train(484 * laps, 484 * laps, SimulatorOf("puddle-world"));
    EXPECT_EQ(store.vertices(), 121);
    EXPECT_THAT(store.problems(), IsEmpty());
    EXPECT_LT(PuddleError(truth), 1e-5);
    EXPECT_EQ(Must(Act({1, 0.5}, v1::POLICY_UNSPECIFIED)).action(0), 1);
    server_.Restart();
    EXPECT_LT(PuddleError(truth), 1e-5);
  }
}

TEST_F(FixedMeshes, EachInterpolationFollowsItsFormulaOnEveryKindOfAxis) {
  const v1::Spec spec = Text{R"(state { min: 0 max: 2 } state { min: 0 max: 4 periodic: true }
      state { values: [3, 5, 9] } state { values: [1] } action { min: -1 max: 1 } discount: 0)"};
  const Simulator product = [](const v1::Point& point) {
    v1::Transition step;
    *step.mutable_next_state() = *step.mutable_state() = point.state();
    *step.mutable_action() = point.action();
    step.set_reward(point.state(0) * point.state(1) + point.state(2) + 100 * point.action(0));
    return step;
  };
  // The cell has x y = 3, 6, 0, 0 at (1, 3), (2, 3), (1, 4), (2, 4), as 4 is 0 again.
  for (const auto& [name, xy] : {std::pair("BARYCENTRIC", 0.25 * 3 + 0.5 * 6),
                                 {"MULTILINEAR", 0.75 * (0.25 * 3 + 0.75 * 6)},
                                 {"NEAREST", 6}}) {
    Create(absl::StrCat("product", std::strlen(name) + name[0]),
           WithMesh(spec,
                    absl::StrCat("vertices: [3, 4, 0, 0, 5] interpolation: INTERPOLATION_", name)));
    Train(3 * 4 * 3 * 5, 50, product);
    EXPECT_NEAR(EstimateAt({1.75, 3.25, 5, 1}, {-0.4}), xy + 5 - 50, 1e-9) << name;
    EXPECT_NEAR(EstimateAt({1.75, 3.25, 9, 1}), xy + 9 + 100, 1e-9) << name;
  }
}

TEST_F(FixedMeshes, QLearningStepsTowardsItsTargetFromVerticesOrFromAnywhere) {
  const v1::Spec line = Text{"state { min: 0 max: 1 } action { values: [0] } discount: 0.5"};
  for (const bool nearest : {false, true}) {
    Create(absl::StrCat("line", nearest),
           WithMesh(line, absl::StrCat("vertices: [2, 0] step_size: 0.25 learner: ", 2 + nearest)));
    Must(Submit({Text{"state: 1 action: 0 reward: 8 next_state: 1 terminated: true"},
                 Text{"state: 0 action: 0 reward: 1 next_state: 0.5"},
                 Text{"state: 0.9 action: 0 reward: 6 next_state: 1 terminated: true"}}));
    Settle();
    EXPECT_DOUBLE_EQ(EstimateAt({0}), 0.25 * (1 + 0.5 * 1));
    EXPECT_DOUBLE_EQ(EstimateAt({1}), nearest ? 3 : 2);
  }
}

TEST_F(FixedMeshes, SuggestHandsOutWhatIsMissingAndTheStatusSaysHowMuch) {
  const v1::Spec spec = WithMesh(Builtin("car-on-hill").spec, "vertices: [5, 5, 0]");
  Create("car", spec);
  const Simulator car = SimulatorOf("car-on-hill");
  EXPECT_THAT(Feed(RandomPoints(spec, 10, random_), car).problems(),
              Contains(HasSubstr("0 of its 50")));
  Points points = Suggest(50);
  const std::string lost = points[20].DebugString();
  points.erase(points.begin() + 20);
  EXPECT_THAT(Feed(points, car).problems(), Contains(HasSubstr("49 of its 50")));
  server_.Restart();
  points = Suggest(1);
  EXPECT_EQ(points[0].DebugString(), lost);
  EXPECT_THAT(Feed(points, car).problems(), IsEmpty());
}

TEST_F(FixedMeshes, AMeshTooCoarseToReachTheGoalIsReported) {
  const v1::Spec& car = Builtin("car-on-hill").spec;
  Create("car", WithMesh(car, "vertices: [12, 12, 0] interpolation: INTERPOLATION_NEAREST"));
  EXPECT_THAT(Train(288, 288, SimulatorOf("car-on-hill")).problems(),
              Contains(HasSubstr("too coarse")));
  EXPECT_NEAR(EstimateAt({-0.5, 0}), -0.03 / (1 - 0.99), 1e-3);
  Update(WithMesh(car, "vertices: [12, 12, 0]"));
  EXPECT_THAT(Settle().problems(), IsEmpty());
}

TEST_F(FixedMeshes, AFaultIsNamed) {
  for (const auto& [mesh, words] : {std::pair("", "mesh.vertices: has 0 entries; give 2"),
                                    {"vertices: [1, 2]", "vertices[0]: must be at least 2"},
                                    {"vertices: [2, 257]", "257 actions, over the limit"},
                                    {"vertices: [4294967295, 2]", "over the limit of 4194304"},
                                    {"vertices: [2, 2] learner: 7", "mesh.learner"},
                                    {"vertices: [2, 2] step_size: 1", "goes with Q-learning"},
                                    {"vertices: [2, 2] learner: 2 step_size: nan", "above 0"}}) {
    v1::CreateStoreRequest request = Text{"store: 'bad'"};
    *request.mutable_spec() = WithMesh(Builtin("line").spec, mesh);
    EXPECT_THAT(client_.CreateStore(request), FailsWith(absl::StatusCode::kInvalidArgument, words));
  }
}

}  // namespace
}  // namespace qbound::testing
