#include "server/store/spec/methods.h"

#include "absl/strings/str_format.h"
#include "server/store/inputs.h"
#include "server/store/spec/axes.h"

namespace qbound {
namespace {

constexpr double kMostSubBlocks = 65'536;
constexpr double kMostMeshPairs = 1 << 22;
constexpr double kMostMeshActions = 256;

// The API's enums list the same choices as the server's, after one that stands for the first.
int Ordinal(int choice) { return std::max(choice - 1, 0); }

// One count for each axis, at least `least`. A discrete axis counts its values.
absl::StatusOr<std::array<int, kMaxAxes>> ParseCounts(
    std::string_view field, const google::protobuf::RepeatedField<uint32_t>& given,
    const Space& space, uint32_t least) {
  QB_RETURN_IF_ERROR(CheckOnePerAxis(field, given.size(), space));
  std::array<int, kMaxAxes> counts{};
  for (int i = 0; i < space.size(); ++i) {
    const Axis& axis = space.axes[i];
    if (!axis.discrete() && given[i] < least) {
      return Invalid(Indexed(field, i), absl::StrFormat("must be at least %d", least));
    }
    counts[i] = axis.discrete() ? axis.values.size() : std::min<uint32_t>(given[i], INT32_MAX);
  }
  return counts;
}

absl::Status CheckTotal(std::string_view field, std::span<const int> counts, const char* what,
                        double most) {
  double total = 1;
  for (const int count : counts) total *= std::max(count, 1);
  if (total <= most) return absl::OkStatus();
  return Invalid(field, absl::StrFormat("makes %.0f %s, over the limit of %.0f; use fewer", total,
                                        what, most));
}

absl::StatusOr<FixedMesh> ParseMeshFields(const v1::FixedMesh& given, const Space& space) {
  if (!v1::FixedMesh::Learner_IsValid(given.learner())) return Invalid("learner", "is not known");
  if (!v1::FixedMesh::Interpolation_IsValid(given.interpolation())) {
    return Invalid("interpolation", "is not known");
  }
  FixedMesh mesh{.learner = static_cast<FixedMesh::Learner>(Ordinal(given.learner())),
                 .interpolation = Ordinal(given.interpolation())};
  QB_ASSIGN_OR_RETURN(mesh.vertices, ParseCounts("vertices", given.vertices(), space, 2));
  QB_RETURN_IF_ERROR(CheckTotal("vertices", std::span(mesh.vertices).subspan(space.states),
                                "actions", kMostMeshActions));
  QB_RETURN_IF_ERROR(
      CheckTotal("vertices", mesh.vertices, "pairs of a vertex and an action", kMostMeshPairs));
  if (!given.has_step_size()) return mesh;
  if (mesh.learner == FixedMesh::Learner::kValueIteration) {
    return Invalid("step_size", "goes with Q-learning; choose that learner, or leave it out");
  }
  mesh.step_size = given.step_size();
  if (mesh.step_size > 0 && mesh.step_size <= 1) return mesh;
  return Invalid("step_size", "must be above 0 and at most 1");
}

}  // namespace

absl::StatusOr<Approximator> ParseApproximator(const v1::Approximator& given, const Space& space) {
  if (!v1::Approximator::Kind_IsValid(given.kind())) return Invalid("kind", "is not a known kind");
  Approximator approximator{.kind = static_cast<Approximator::Kind>(Ordinal(given.kind())),
                            .one_pass = given.one_pass()};
  if (given.sub_blocks().empty() && approximator.kind != Approximator::Kind::kFixedBlocks) {
    approximator.sub_blocks.fill(2);
    return approximator;
  }
  if (approximator.kind == Approximator::Kind::kPyramids) {
    return Invalid("sub_blocks", "goes with a kind of blocks; choose one, or leave it out");
  }
  QB_ASSIGN_OR_RETURN(approximator.sub_blocks,
                      ParseCounts("sub_blocks", given.sub_blocks(), space, 1));
  for (int i = 0; i < space.size(); ++i) {
    if (space.axes[i].discrete()) approximator.sub_blocks[i] = 1;
  }
  QB_RETURN_IF_ERROR(CheckTotal("sub_blocks", approximator.sub_blocks, "blocks", kMostSubBlocks));
  return approximator;
}

absl::StatusOr<std::optional<FixedMesh>> ParseFixedMesh(const v1::Spec& spec, const Space& space) {
  if (!spec.has_mesh()) return std::nullopt;
  if (!space.parameters.empty() || spec.window() > 0) {
    return Invalid("mesh", "does not go with parameters or a window; leave it out");
  }
  for (int i = 0; i < space.states; ++i) {
    if (std::isfinite(space.axes[i].range.width())) continue;
    return Invalid(Indexed("state", i), "an axis of a fixed mesh needs both min and max");
  }
  const absl::StatusOr<FixedMesh> mesh = ParseMeshFields(spec.mesh(), space);
  if (!mesh.ok()) return Within("mesh", mesh.status());
  return *mesh;
}

}  // namespace qbound
