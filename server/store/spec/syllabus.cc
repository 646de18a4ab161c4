#include "server/store/spec/syllabus.h"

#include <google/protobuf/util/message_differencer.h>

#include "server/past/past.h"
#include "server/store/inputs.h"
#include "server/store/labels.h"
#include "server/store/limits.h"
#include "server/store/log/rows.h"
#include "server/store/spec/methods.h"
#include "server/store/spec/reward.h"
#include "server/store/spec/spec.h"

namespace qbound {
namespace {

std::string WhyUncertifiable(const Syllabus& syllabus) {
  if (!syllabus.space().parameters.empty()) return "its reward has parameters";
  if (syllabus.reward && std::ranges::any_of(syllabus.space().axes, &Axis::noisy)) {
    return "its reward is computed from noisy states";
  }
  return syllabus.spec.window() > 0 ? "a window says that the plant changes" : "";
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Syllabus>> Syllabus::From(const storage::Record& record) {
  v1::Spec spec = record.spec();
  spec.DiscardUnknownFields();
  QB_RETURN_IF_ERROR(Within("spec", AppendPastAxes(spec)));
  QB_ASSIGN_OR_RETURN(Declaration declaration, ParseSpec(spec));
  absl::StatusOr<std::optional<Expression>> reward = ParseReward(spec, declaration.space);
  QB_RETURN_IF_ERROR(Within("spec", reward.status()));
  auto syllabus =
      std::make_shared<Syllabus>(Syllabus{std::move(spec), std::move(declaration),
                                          PositionSet(record.exclusions()), *std::move(reward)});
  const auto mesh = ParseFixedMesh(syllabus->spec, syllabus->space());
  if (!mesh.ok()) return Within("spec", mesh.status());
  syllabus->mesh = *mesh;
  if (*mesh) syllabus->dealer = std::make_shared<VertexDealer>(syllabus->space(), **mesh);
  if (syllabus->has_slopes()) syllabus->uncertifiable = WhyUncertifiable(*syllabus);
  if (!syllabus->uncertifiable.empty()) syllabus->declaration.slopes = std::monostate();
  return syllabus;
}

storage::Record Syllabus::ToRecord() const {
  storage::Record record;
  *record.mutable_spec() = spec;
  *record.mutable_exclusions() = excluded.ToRuns();
  return record;
}

bool Syllabus::Matches(const storage::Record& record) const {
  storage::Record other;
  *other.mutable_spec() = record.spec();
  *other.mutable_exclusions() = record.exclusions();
  other.DiscardUnknownFields();
  // The entry of a discrete axis is not checked, and NaN differs from itself, so compare bytes too.
  return google::protobuf::util::MessageDifferencer::Equals(ToRecord(), other) ||
         ToRecord().SerializeAsString() == other.SerializeAsString();
}

bool Syllabus::TeachesAs(const storage::Record& record) const {
  Syllabus bare = *this;
  bare.spec = WithoutLabels(spec);
  storage::Record other = record;
  *other.mutable_spec() = WithoutLabels(record.spec());
  return bare.Matches(other);
}

int64_t Syllabus::Claims() const {
  storage::Record record = ToRecord();
  v1::Spec& bare = *record.mutable_spec();
  bare.clear_memory_budget_mib();
  bare.clear_retention();
  bare.clear_mesh();
  if (bare.has_value_slopes()) bare.mutable_value_slopes()->clear_approximator();
  bare.clear_delay();
  bare.clear_past();
  for (auto* axes : {bare.mutable_state(), bare.mutable_action()}) {
    for (v1::Axis& axis : *axes) {
      if (bare.reward().empty()) axis.clear_name();
      axis.clear_unit();
      axis.clear_envelope();
      axis.clear_previous();
    }
  }
  return storage::Checksum(record.SerializeAsString());
}

std::optional<Transition> Syllabus::Read(const storage::Batch& batch, int row) const {
  auto step = EncodeRow(batch, row, space(), spec.period());
  if (!step) return step;
  if (reward) step->reward = RewardOf(*reward, space(), *step);
  if (!(std::abs(step->reward) <= limits::kLargestNumber) && *undefined_reward < 0 &&
      !excluded.Contains(batch.first() + row)) {
    *undefined_reward = static_cast<int64_t>(batch.first() + row);
  }
  // A parameter's other values may make an undefined reward a number.
  if (std::isnan(step->reward) && !space().parameters.empty()) step->reward = 0;
  if (std::abs(step->reward) <= limits::kLargestNumber) return step;
  return std::nullopt;
}

}  // namespace qbound
