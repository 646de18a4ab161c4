// Each struct is taken apart by a structured binding, so that a new field cannot be left out
// unnoticed.
#include "client/export/tables.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/export/cost.h"

namespace qbound::exported {
namespace {

class Tables {
 public:
  explicit Tables(const client::FrozenPolicy& frozen) : frozen_(frozen) {
    const std::string policy = Literal(frozen.policy());
    const std::string layout = Literal(frozen.layout());
    absl::StrAppend(&source_, "static const struct QbPolicy kPolicy = ", policy, ";\n",
                    "static const struct QbLayout kLayout = ", layout, ";\n");
  }

  const std::string& source() const { return source_; }

 private:
  static constexpr size_t kLineWidth = 100;

  // Defines an array, and returns its name. C has no empty ones.
  template <typename T>
  std::string Array(const char* type, const std::string& name, const T* elements, int count) {
    if (count == 0) return "0";
    std::string lines;
    for (size_t line = kLineWidth; const T& element : std::span(elements, count)) {
      const std::string literal = Literal(element);
      line += literal.size() + 2;
      if (line > kLineWidth) {
        lines += "\n ";
        line = literal.size() + 3;
      }
      absl::StrAppend(&lines, " ", literal, ",");
    }
    absl::StrAppend(&source_, "static const ", type, " ", name, "[] = {", lines, "\n};\n");
    return name;
  }

  template <typename T>
  std::string ImageArray(const char* type, const char* name, const T* elements, int array) {
    return Array(type, name, elements, CountOf(frozen_, array));
  }

  template <typename... Fields>
  std::string Braced(const Fields&... fields) {
    return absl::StrCat("{", absl::StrJoin({Literal(fields)...}, ", "), "}");
  }

  static std::string Literal(const std::string& literal) { return literal; }

  template <std::integral T>
  static std::string Literal(T number) {
    return absl::StrCat(number, std::same_as<T, uint64_t> ? "u" : "");
  }

  // Hexadecimal, which every compiler reads to the same bits. C99 spells infinity by a library, and
  // the largest number bounds a range as well.
  template <std::floating_point T>
  static std::string Literal(T number) {
    constexpr T kLargest = std::numeric_limits<T>::max();
    if (number == 0 && !std::signbit(number)) return "0";
    return absl::StrFormat("%a%s", std::clamp(number, -kLargest, kLargest),
                           std::same_as<T, float> ? "f" : "");
  }

  template <typename T, size_t kLength>
  std::string Literal(const T (&elements)[kLength]) {
    std::vector<std::string> literals;
    literals.reserve(kLength);
    for (const T& element : elements) literals.push_back(Literal(element));
    return absl::StrCat("{", absl::StrJoin(literals, ", "), "}");
  }

  std::string Literal(const QbAxis& axis) {
    const auto& [centre, scale, step, clip, stop_value, stop_axis, periodic, previous, label] =
        axis;
    return Braced(centre, scale, step, clip, stop_value, stop_axis, periodic, previous, label);
  }

  std::string Literal(const QbFactor& factor) {
    const auto& [kind, input, knot, rate] = factor;
    return Braced(kind, input, knot, rate);
  }

  std::string Literal(const QbTerm& term) {
    const auto& [weight, factors] = term;
    return Braced(weight, factors);
  }

  std::string Literal(const QbNode& node) {
    const auto& [value, input, above] = node;
    return Braced(value, input, above);
  }

  std::string Literal(const QbOutput& output) {
    const auto& [lo, hi, error, factors, first_term, end_term, root] = output;
    return Braced(lo, hi, error, factors, first_term, end_term, root);
  }

  std::string Literal(const QbInstruction& instruction) {
    const auto& [code, input, number] = instruction;
    return Braced(code, input, number);
  }

  std::string Literal(const QbRuler& ruler) {
    const auto& [first_knot, cells, vertices, stride, falling] = ruler;
    return Braced(first_knot, cells, vertices, stride, falling);
  }

  std::string Literal(const QbEntry& entry) {
    const auto& [key, value] = entry;
    return Braced(key, value);
  }

  std::string Literal(const QbShift& shift) {
    const auto& [by] = shift;
    return Braced(by);
  }

  std::string Literal(const QbSettings& settings) {
    const auto& [discount, scale, outside_cost, unknown_value, levels, depth, interpolation,
                 regulator] = settings;
    const auto& [centre, gain, shape, radius] = regulator;
    return Braced(discount, scale, outside_cost, unknown_value, levels, depth, interpolation,
                  Braced(centre, gain, shape, radius));
  }

  std::string Literal(const QbModel& model) {
    const auto& [states, actions, axes, outputs, factors, terms, nodes, parameters, program, length,
                 labels] = model;
    return Braced(states, actions, ImageArray("struct QbAxis", "kAxes", axes, kQbAxisArray),
                  ImageArray("struct QbOutput", "kOutputs", outputs, kQbOutputArray),
                  ImageArray("struct QbFactor", "kFactors", factors, kQbFactorArray),
                  ImageArray("struct QbTerm", "kTerms", terms, kQbTermArray),
                  ImageArray("struct QbNode", "kNodes", nodes, kQbNodeArray), parameters,
                  ImageArray("struct QbInstruction", "kProgram", program, kQbProgramArray), length,
                  ImageArray("double", "kLabels", labels, kQbLabelArray));
  }

  std::string Literal(const QbMesh& mesh) {
    const auto& [axes, rulers, knots] = mesh;
    return Braced(axes, ImageArray("struct QbRuler", "kRulers", rulers, kQbRulerArray),
                  ImageArray("double", "kKnots", knots, kQbKnotArray));
  }

  std::string Literal(const QbPolicy& policy) {
    const auto& [settings, model, mesh, values, coverage, entries, entry_count, shifts] = policy;
    return Braced(ImageArray("struct QbSettings", "kSettings", settings, kQbSettingsArray), model,
                  mesh, ImageArray("float", "kValues", values, kQbValueArray),
                  ImageArray("float", "kCoverage", coverage, kQbCoverageArray),
                  ImageArray("struct QbEntry", "kEntries", entries, kQbEntryArray), entry_count,
                  ImageArray("struct QbShift", "kShifts", shifts, kQbShiftArray));
  }

  std::string Literal(const QbDimension& axis) {
    const auto& [lo, hi, envelope, values, count, periodic, previous] = axis;
    const std::string name = absl::StrCat("kValuesOfAxis", &axis - frozen_.layout().state);
    return Braced(lo, hi, envelope, Array("double", name, values, count), count, periodic,
                  previous);
  }

  std::string Literal(const QbLayout& layout) {
    const auto& [states, parameters, actions, state, parameter, action] = layout;
    const char* type = "struct QbDimension";
    return Braced(states, parameters, actions, Array(type, "kState", state, states),
                  Array(type, "kParameters", parameter, parameters),
                  Array(type, "kAction", action, actions));
  }

  const client::FrozenPolicy& frozen_;
  std::string source_;
};

}  // namespace

std::string TablesSource(const client::FrozenPolicy& policy) { return Tables(policy).source(); }

}  // namespace qbound::exported
