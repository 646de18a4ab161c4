// Each count below is that of the longest way through the function of server/frozen that it is
// named after. A test counts the operations that the compiled file really does.
#include "client/export/cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace qbound::exported {
namespace {

constexpr uint64_t kRound = 6;
constexpr uint64_t kWrap = 7 + kRound;
constexpr uint64_t kToUnit = 7 + kWrap;
constexpr uint64_t kFromUnit = 5 + kRound;
constexpr uint64_t kSnap = 7 + kRound;    // no less than kWrap
constexpr uint64_t kCombine = 6 + kSnap;  // for each action axis
constexpr uint64_t kRemainder = 160;      // of a million turns
constexpr uint64_t kWholePower = 2 * 64;
constexpr uint64_t kExp = 70 + kRound + 2 * 11;
constexpr uint64_t kLog = 80 + 2 * 1075;  // from the least positive number
constexpr uint64_t kSin = 70 + kRound;

// The frames of the deepest chain of calls, without optimisation.
constexpr uint64_t kFixedStack = 4352;
constexpr uint64_t kProgramStack = 512;

uint64_t FactorAt(const QbFactor& factor) { return factor.kind == kQbWave ? 22 + kWrap : 8; }

uint64_t TreeAt(const QbNode* nodes, int root) {
  uint64_t deepest = 0;
  for (std::vector<std::pair<int, uint64_t>> open{{root, 0}}; !open.empty();) {
    const auto [at, depth] = open.back();
    open.pop_back();
    deepest = std::max(deepest, depth);
    if (nodes[at].input >= 0)
      open.insert(open.end(), {{at + 1, depth + 1}, {nodes[at].above, depth + 1}});
  }
  return deepest;
}

uint64_t Instruction(const QbInstruction* at) {
  switch (at->code) {
    case kQbSquareRoot:
      return 5 + kExp + kLog;
    case kQbLogarithm:
      return kLog;
    case kQbExponential:
    case kQbTanh:
      return 4 + kExp;
    case kQbSin:
    case kQbCos:
      return 1 + kSin;
    case kQbWrapAngle:
      return 3 + kRound;
    case kQbPower: {
      const double exponent = std::abs(at[-1].number);
      const bool whole = at[-1].code == kQbPushNumber && exponent == std::round(exponent);
      return 5 + kRound + (!whole ? kExp + kLog : exponent < 16 ? 8 : kWholePower);
    }
    default:
      return at->code < kQbNegate ? 0 : 5;
  }
}

uint64_t DeclaredReward(const QbModel& model) {
  uint64_t sum = 4 + (2 * model.states + model.actions) * (4 + kFromUnit);
  for (int k = 0; k < model.program_length; ++k) sum += Instruction(&model.program[k]);
  return sum;
}

uint64_t Step(const QbModel& model) {
  uint64_t sum = 10 + 2 * model.actions + model.states * (7 + kWrap);
  int factors = 0;
  for (const QbOutput& output : std::span(model.outputs, model.states + kQbOtherOutputs)) {
    sum += 2 + TreeAt(model.nodes, output.root) + 5 * (output.end_term - output.first_term);
    factors = std::max(factors, output.factors);
  }
  for (const QbFactor& factor : std::span(model.factors, factors)) sum += FactorAt(factor);
  return sum + (model.program != nullptr ? 2 * DeclaredReward(model) : 0);
}

uint64_t PathValue(const QbMesh& mesh) {
  uint64_t sum = 8;
  for (const QbRuler& ruler : std::span(mesh.rulers, mesh.axes)) {
    sum += 17 + mesh.axes + std::bit_width(static_cast<uint32_t>(ruler.cells));
  }
  return sum;
}

// Of so many actions in a table, on a mesh or not.
uint64_t LookUp(const QbPolicy& policy, int actions) {
  const QbModel& model = policy.model;
  if (policy.mesh.rulers == nullptr)
    return 2 * (model.states + model.actions) * (5 + 2 * kFromUnit);
  const uint64_t corners =
      policy.settings->interpolation == kQbBarycentric ? model.states + 1 : 1 << model.states;
  return 20 * (model.states + model.actions) + PathValue(policy.mesh) +
         corners * (10 + 2 * model.states + 2 * actions);
}

uint64_t LookAhead(const QbPolicy& policy) {
  const QbModel& model = policy.model;
  if (policy.values == nullptr) return LookUp(policy, 1);
  const uint64_t step = Step(model) + PathValue(policy.mesh) + 2;
  return step +
         (policy.settings->depth - 1) * QbGridSize(&policy) * (step + model.actions * kCombine);
}

uint64_t Act(const QbPolicy& policy, const QbLayout& layout) {
  const QbModel& model = policy.model;
  uint64_t tries = QbGridSize(&policy);
  for (int a = 0; a < model.actions; ++a) {
    const int count = layout.action[a].count;
    tries += count == 0 ? 2 * 4 : count > policy.settings->levels[a] ? count : 0;
  }
  const uint64_t axes = model.states + model.actions;
  const uint64_t offset = model.parameters * (9 + 6 * axes) + model.states * (3 + kWrap);
  const uint64_t regulator = 2 + 2 * offset + 2 * model.states * (axes + 1);
  const uint64_t ends = model.states * kToUnit + model.actions * (80 + 2 * kToUnit + kFromUnit);
  return ends + regulator + tries * (1 + model.actions * kCombine + LookAhead(policy));
}

uint64_t Encode(const QbDimension& axis) { return 30 + (axis.periodic != 0 ? kRemainder : 0); }

uint64_t Decide(const QbPolicy& policy, const QbLayout& layout) {
  uint64_t once =
      policy.model.states * kToUnit + 10 +
      (policy.values != nullptr ? PathValue(policy.mesh) : LookUp(policy, QbGridSize(&policy)));
  for (const QbDimension& axis : std::span(layout.state, layout.states + layout.parameters)) {
    once += Encode(axis);
  }
  uint64_t search = Act(policy, layout);
  uint64_t searches = 1;
  for (const QbDimension& axis : std::span(layout.action, layout.actions)) {
    once += 2 * Encode(axis);
    search += 100 + 14 * axis.count + (axis.periodic != 0 ? 2 * kRemainder : 0);
    if (axis.periodic != 0) searches = 2;
  }
  return once + searches * search;
}

}  // namespace

int CountOf(const client::FrozenPolicy& policy, int array) {
  QbImageHeader header;
  std::memcpy(&header, policy.image().data(), sizeof header);
  return header.counts[array];
}

uint64_t LayoutBytes(const QbLayout& layout) {
  uint64_t bytes = sizeof(QbLayout) + sizeof(QbPolicy);
  for (int i = 0; i < layout.states + layout.parameters + layout.actions; ++i) {
    bytes += sizeof(QbDimension) + layout.state[i].count * sizeof(double);
  }
  return bytes;
}

Cost CostOf(const client::FrozenPolicy& policy) {
  return {.table_bytes = policy.image().size() + LayoutBytes(policy.layout()),
          .stack_bytes = kFixedStack + sizeof(double) * CountOf(policy, kQbFactorArray) +
                         (policy.policy().model.program != nullptr ? kProgramStack : 0),
          .operations = Decide(policy.policy(), policy.layout())};
}

}  // namespace qbound::exported
