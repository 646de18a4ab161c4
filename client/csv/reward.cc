#include "client/csv/reward.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace qbound::csv {
namespace {

std::vector<std::string> TransitionNames(const v1::Spec& spec) {
  std::vector<std::string> names;
  for (const auto* axes : {&spec.state(), &spec.parameters(), &spec.action()}) {
    for (const v1::Axis& axis : *axes) names.push_back(axis.name());
  }
  for (const v1::Axis& axis : spec.state()) names.push_back("next_" + axis.name());
  names.emplace_back("terminated");
  return names;
}

// The words of an expression that are neither numbers nor functions.
std::vector<std::string> Variables(absl::string_view text) {
  const auto in_word = [](char c) { return IsNameCharacter(c) || c == '.'; };
  std::vector<std::string> words;
  while (!text.empty()) {
    const absl::string_view word =
        text.substr(0, std::ranges::find_if_not(text, in_word) - text.begin());
    text.remove_prefix(std::max<size_t>(word.size(), 1));
    if (!word.empty() && !absl::ascii_isdigit(word[0]) && !absl::StartsWith(text, "(")) {
      words.emplace_back(word);
    }
  }
  return words;
}

}  // namespace

std::vector<std::string> RewardColumns(const std::string& text, const v1::Spec& spec,
                                       const Sheet& sheet) {
  std::vector<std::string> known = TransitionNames(spec);
  const auto is_extra = [&](const std::string& word) {
    return !std::ranges::contains(known, word) && sheet.Find(word);
  };
  if (is_extra(text)) return {text};
  std::vector<std::string> extras;
  for (const std::string& word : Variables(text)) {
    if (word != "pi" && is_extra(word)) known.push_back(extras.emplace_back(word));
  }
  if (extras.size() <= kMaxExtras) return extras;
  throw std::runtime_error("--reward: uses more than 8 columns that are not axes; use fewer");
}

Reward::Reward(const std::string& text, const v1::Spec& spec,
               const std::vector<std::string>& extras)
    : extras_(extras.size()) {
  if (extras == std::vector{text}) return;
  std::vector<std::string> names = TransitionNames(spec);
  names.insert(names.end(), extras.begin(), extras.end());
  absl::StatusOr<Expression> expression = Expression::Parse(text, names);
  if (!expression.ok()) {
    throw std::runtime_error(absl::StrCat("--reward: is no column, and as an expression it ",
                                          expression.status().message()));
  }
  expression_ = *std::move(expression);
  for (const v1::Axis& axis : spec.parameters())
    parameters_.push_back((axis.min() + axis.max()) / 2);
}

// A reward is that of one period, unless it was logged for this very step or ends the episode.
double Reward::Of(const v1::Transition& transition, const Step& step, double periods) {
  if (!expression_) return step.extras[0] * (step.rows > 1 ? periods : 1) + step.final_extras[0];
  inputs_.assign(transition.state().begin(), transition.state().end());
  inputs_.insert(inputs_.end(), parameters_.begin(), parameters_.end());
  inputs_.insert(inputs_.end(), transition.action().begin(), transition.action().end());
  inputs_.insert(inputs_.end(), transition.next_state().begin(), transition.next_state().end());
  inputs_.push_back(step.terminated ? 1 : 0);
  inputs_.insert(inputs_.end(), step.extras.begin(), step.extras.begin() + extras_);
  return (*expression_)(inputs_.data()) * (step.terminated ? 1 : periods);
}

}  // namespace qbound::csv
