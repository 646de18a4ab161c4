// Evidence for a person to read. It is written here so that every client gives the same report.
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/store/evidence/evidence.h"
#include "server/store/inputs.h"

namespace qbound {
namespace {

constexpr int kRowsShown = 10;
constexpr size_t kReportWidth = 100;

// A user's text cannot forge a line.
std::string OneLine(const std::string& text) { return absl::Utf8SafeCHexEscape(text); }

// To three digits, and still an upper bound.
std::string RoundedUp(double bound) {
  if (bound < 1e-300) return bound > 0 ? "1e-300" : "0";
  const double unit = std::pow(10, std::floor(std::log10(bound)) - 2);
  return absl::StrFormat("%.3g", std::ceil(bound / unit) * unit);
}

std::string Entry(const std::string& name, const std::string& text) {
  return absl::StrFormat("%-17s %s\n", name, text);
}

std::string Span(const v1::Range& range) {
  const Interval ends = IntervalOf(range);
  return absl::StrFormat("%.5g to %.5g", ends.lo, ends.hi);
}

std::string HowOften(const v1::Evidence::Frequency& frequency) {
  return absl::StrFormat("in %d episodes; chance at most %s%%", frequency.episodes(),
                         RoundedUp(100 * frequency.chance_at_most()));
}

std::string Subject(const v1::Evidence& evidence) {
  const v1::Trial& trial = evidence.trial();
  std::string text = Entry("store", trial.store());
  if (trial.controller().empty()) {
    text += Entry("version", trial.version()) + Entry("policy sha256", evidence.policy_sha256());
    if (trial.policy() != v1::POLICY_UNSPECIFIED)
      text += Entry("policy", v1::Policy_Name(trial.policy()));
  } else {
    text += Entry("controller", OneLine(trial.controller()));
  }
  if (evidence.log_sha256().empty()) {
    text += Entry("log sha256", absl::StrFormat("none: retention has dropped those %d transitions",
                                                evidence.log_end()));
  } else {
    text += Entry("log sha256", evidence.log_sha256());
    text +=
        Entry("", absl::StrFormat(
                      "of %d transitions from position %d%s",
                      evidence.log_end() - evidence.log_begin(), evidence.log_begin(),
                      evidence.log_begin() > 0 ? "; retention has dropped the earlier ones" : ""));
  }
  text += Entry("simulator", OneLine(trial.simulator()));
  if (!trial.parameters().empty())
    text += Entry("parameters", absl::StrJoin(trial.parameters(), ", "));
  return text + Entry("episodes", absl::StrFormat("%d of up to %d steps, from seed %d",
                                                  trial.episodes(), trial.steps(), trial.seed()));
}

std::string Results(const v1::Evidence& evidence) {
  std::string text =
      Entry("return",
            absl::StrFormat("mean %.5g (standard error %.2g), least %.5g", evidence.mean_return(),
                            evidence.standard_error(), evidence.least_return()));
  text += Entry("gap to optimal", evidence.has_mean_gap()
                                      ? absl::StrFormat("mean at most %s, largest at most %s",
                                                        RoundedUp(evidence.mean_gap()),
                                                        RoundedUp(evidence.largest_gap()))
                                      : "not known");
  absl::StrAppendFormat(&text, "\nWith %.6g%% confidence:\n", 100 * evidence.trial().confidence());
  text += Entry("terminated", HowOften(evidence.terminated()));
  text += Entry("any limit broken",
                evidence.limits().empty() ? "there are no limits" : HowOften(evidence.violated()));
  for (const v1::Evidence::LimitResult& it : evidence.limits()) {
    text += Entry("  " + OneLine(it.limit().axis()),
                  absl::StrFormat("%s (limit %s, reached %s)", HowOften(it.violated()),
                                  Span(it.limit().range()), Span(it.reached())));
  }
  return text;
}

std::string WorstTrace(const v1::Evidence& evidence, const v1::Evidence::Trace& trace) {
  const auto& episode = evidence.episodes(static_cast<int>(trace.seed() - evidence.trial().seed()));
  std::string text = absl::StrFormat("\nSeed %d: return %.5g, %d violations%s\n  step",
                                     trace.seed(), episode.total_reward(), episode.violations(),
                                     episode.terminated() ? ", terminated" : "");
  for (const auto* axes : {&evidence.spec().state(), &evidence.spec().action()}) {
    for (const v1::Axis& axis : *axes) absl::StrAppendFormat(&text, " %11s", OneLine(axis.name()));
  }
  text += "\n";
  const auto first_violation =
      std::ranges::find_if(trace.rows(), &v1::Evidence::Trace::Row::violates);
  const int last = trace.rows_size() - 1;
  for (int k = 0; k <= last; ++k) {
    const auto row = trace.rows().begin() + k;
    if (k % (1 + (last - 1) / kRowsShown) != 0 && k != last && row != first_violation) continue;
    absl::StrAppendFormat(&text, "%6d", row->step());
    for (const auto* numbers : {&row->state(), &row->action()}) {
      for (const double number : *numbers) absl::StrAppendFormat(&text, " %11.5g", number);
    }
    text += row->violates() ? "  breaks a limit\n" : "\n";
  }
  return text;
}

std::string Bullet(const std::string& sentence) {
  std::string text;
  std::string line = "-";
  for (const absl::string_view word : absl::StrSplit(sentence, ' ')) {
    if (line.size() + 1 + word.size() > kReportWidth) text += std::exchange(line, " ") + "\n";
    absl::StrAppend(&line, " ", word);
  }
  return text + line + "\n";
}

}  // namespace

std::string EvidenceText(const v1::Evidence& evidence) {
  std::string text = Subject(evidence) + "\n" + Results(evidence) + "\nAssumptions:\n";
  for (const std::string& assumption : evidence.assumptions()) text += Bullet(assumption);
  text += "\nThe worst episodes. Each action is the one that led to its row.\n";
  for (const auto& trace : evidence.worst()) text += WorstTrace(evidence, trace);
  return text;
}

}  // namespace qbound
