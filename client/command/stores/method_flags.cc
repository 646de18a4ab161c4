// The flags of create and update that choose a method of the two papers.
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/command/stores/spec_flags.h"
#include "client/command/terminal/flags.h"

namespace qbound::command {
namespace {

google::protobuf::RepeatedField<uint32_t> ParseCounts(const std::string& flag,
                                                      const std::string& text) {
  google::protobuf::RepeatedField<uint32_t> counts;
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtoi(part, counts.Add())) {
      throw CLI::ValidationError(flag, "takes a whole number for each axis, as in 20,20");
    }
  }
  return counts;
}

// "flat-blocks" with the prefix "KIND_" is KIND_FLAT_BLOCKS.
template <typename Enum>
Enum ParseChoice(const std::string& flag, const std::string& text, const std::string& prefix) {
  const auto* value = google::protobuf::GetEnumDescriptor<Enum>()->FindValueByName(
      prefix + absl::AsciiStrToUpper(absl::StrReplaceAll(text, {{"-", "_"}})));
  if (value == nullptr) throw CLI::ValidationError(flag, "has no such choice; --help lists them");
  return static_cast<Enum>(value->number());
}

v1::Approximator& ApproximatorOf(v1::Spec& spec, const std::string& flag) {
  if (!spec.has_value_slopes()) throw CLI::ValidationError(flag, "goes with --slopes");
  return *spec.mutable_value_slopes()->mutable_approximator();
}

v1::FixedMesh& MeshOf(v1::Spec& spec, const std::string& flag) {
  if (!spec.has_mesh()) throw CLI::ValidationError(flag, "goes with --mesh");
  return *spec.mutable_mesh();
}

}  // namespace

void SpecFlags::AddMethodFlags(CLI::App& app) {
  Add(app, "--approximator", "KIND",
      "To compare with the thesis: pyramids (the default), fixed-blocks,\n"
      "flat-blocks or sloped-blocks",
      [](v1::Spec& spec, auto& flag, auto& text) {
        v1::Approximator& approximator = ApproximatorOf(spec, flag);
        approximator.set_kind(ParseChoice<v1::Approximator::Kind>(flag, text, "KIND_"));
        approximator.clear_sub_blocks();
      });
  Add(app, "--sub-blocks", "N,...", "The parts of a divided block, along each axis",
      [](v1::Spec& spec, auto& flag, auto& text) {
        *ApproximatorOf(spec, flag).mutable_sub_blocks() = ParseCounts(flag, text);
      });
  Add(app, "--passes", "one|replay", "How often the bounds use a transition; replay by default",
      [](v1::Spec& spec, auto& flag, auto& text) {
        if (text != "one" && text != "replay") throw CLI::ValidationError(flag, "is one or replay");
        ApproximatorOf(spec, flag).set_one_pass(text == "one");
      });
  Add(app, "--mesh", "N,...|none", "To compare with Cho: a fixed mesh's vertices along each axis",
      [](v1::Spec& spec, auto& flag, auto& text) {
        if (text == "none") return spec.clear_mesh();
        *spec.mutable_mesh()->mutable_vertices() = ParseCounts(flag, text);
      });
  Add(app, "--learner", "KIND", "value-iteration (the default), q-learning or nearest-q-learning",
      [](v1::Spec& spec, auto& flag, auto& text) {
        v1::FixedMesh& mesh = MeshOf(spec, flag);
        mesh.set_learner(ParseChoice<v1::FixedMesh::Learner>(flag, text, "LEARNER_"));
        if (mesh.learner() == v1::FixedMesh::LEARNER_VALUE_ITERATION) mesh.clear_step_size();
      });
  Add(app, "--interpolation", "KIND", "barycentric (the default), multilinear or nearest",
      [](v1::Spec& spec, auto& flag, auto& text) {
        MeshOf(spec, flag)
            .set_interpolation(
                ParseChoice<v1::FixedMesh::Interpolation>(flag, text, "INTERPOLATION_"));
      });
  Add(app, "--step-size", "X", "Of Q-learning, above 0 and at most 1; 0.5 by default",
      [](v1::Spec& spec, auto& flag, auto& text) {
        MeshOf(spec, flag).set_step_size(ParseNumber(flag, text));
      });
}

}  // namespace qbound::command
