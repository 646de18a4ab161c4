#include "client/command/terminal/flags.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/command/terminal/input.h"

namespace qbound::command {
namespace {

constexpr int kPointsACall = 100'000;

}  // namespace

double ParseNumber(const std::string& flag, absl::string_view text) {
  double number = 0;
  if (absl::SimpleAtod(text, &number) && std::isfinite(number)) return number;
  throw CLI::ValidationError(flag, absl::StrCat("'", text, "' is not a finite number"));
}

NumberField ParseNumbers(const std::string& flag, absl::string_view text) {
  NumberField numbers;
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    numbers.Add(ParseNumber(flag, part));
  }
  return numbers;
}

v1::Range ParseRange(const std::string& flag, absl::string_view text) {
  const std::vector<std::string> ends = absl::StrSplit(text, ':');
  if (ends.size() != 2)
    throw CLI::ValidationError(flag, absl::StrCat("write '", text, "' as MIN:MAX"));
  v1::Range range;
  if (!ends[0].empty()) range.set_min(ParseNumber(flag, ends[0]));
  if (!ends[1].empty()) range.set_max(ParseNumber(flag, ends[1]));
  return range;
}

CLI::Validator FromTo(double min, double max) {
  const auto problem = [min, max](const std::string& text) {
    double number = 0;
    const bool good = absl::SimpleAtod(text, &number) && min <= number && number <= max;
    return good ? "" : absl::StrCat("give a number from ", min, " to ", max);
  };
  return {problem, ""};
}

CLI::Option* AddNumber(CLI::App& app, const std::string& flag,
                       const std::function<void(double)>& set, const std::string& help) {
  const auto parse = [flag, set](const std::string& text) { set(ParseNumber(flag, text)); };
  return app.add_option_function<std::string>(flag, parse, help)->type_name("X");
}

CLI::Option* AddNumbers(CLI::App& app, const std::string& flag, NumberField& field,
                        const std::string& help) {
  const auto parse = [flag, &field](const std::string& text) { field = ParseNumbers(flag, text); };
  return app.add_option_function<std::string>(flag, parse, help)->type_name("X,...");
}

void AddStarts(CLI::App& app, RangeField& starts) {
  const auto parse = [&starts](const std::string& text) {
    for (const absl::string_view part : absl::StrSplit(text, ',')) {
      starts.Add(ParseRange("--starts", part));
    }
  };
  app.add_option_function<std::string>("--starts", parse,
                                       "Only V* over this box counts. ':' is a whole axis")
      ->type_name("MIN:MAX,...");
}

void AddPolicy(CLI::App& app, const std::function<void(v1::Policy)>& set) {
  const auto parse = [set](const std::string& word) {
    v1::Policy policy = v1::POLICY_UNSPECIFIED;  // which "default" leaves in place
    v1::Policy_Parse("POLICY_" + absl::AsciiStrToUpper(word), &policy);
    set(policy);
  };
  app.add_option_function<std::string>("--policy", parse, "How to choose the action")
      ->type_name("")
      ->check(CLI::IsMember(
          {"default", "explore", "lower", "upper", "midpoint", "widest", "estimate"}));
}

PointFlags::PointFlags(CLI::App& app) {
  CLI::Option* state = AddNumbers(app, "--state", *point_.mutable_state(), "The state");
  AddNumbers(app, "--action", *point_.mutable_action(), "The action")->needs(state);
  app.add_option("--points", path_, "One Point in JSON a line, or - for standard input")
      ->type_name("FILE")
      ->excludes(state);
}

void PointFlags::ForEachBatch(google::protobuf::RepeatedPtrField<v1::Point>& points,
                              const std::function<void()>& send) const {
  if (!point_.state().empty()) {
    *points.Add() = point_;
    return send();
  }
  if (path_.empty()) throw CLI::RequiredError("--state or --points");
  Input input(path_);
  do {
    points.Clear();
    for (v1::Point next; points.size() < kPointsACall && input.ReadLine(next);)
      points.Add()->Swap(&next);
    if (!points.empty()) send();
  } while (points.size() == kPointsACall);
}

}  // namespace qbound::command
