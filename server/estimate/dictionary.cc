#include "server/estimate/dictionary.h"

#include <algorithm>

namespace qbound {
namespace {

constexpr int kHinges = 3;    // on a continuous input
constexpr int kMaxHats = 16;  // on a discrete one

// The factors on one input. Their prices say what plants are usually made of.
void AddCandidates(const QbAxis& axis, int input, std::vector<double> seen, bool for_reward,
                   bool is_action, std::vector<Candidate>& dictionary) {
  std::ranges::sort(seen);
  if (seen.back() - seen.front() < 1e-9) return;
  // Most plants move in proportion to their action.
  const bool drives = is_action && !for_reward && axis.step == 0 && !axis.periodic;
  const auto add = [&](int kind, double knot, double rate, double price) {
    const bool doubted = drives && kind != kQbLine;
    if (doubted && seen.back() - seen.front() < 1) return;  // a curve would be extrapolated too far
    dictionary.push_back({{kind, input, knot, rate}, doubted ? 2.5 * price : price});
  };
  const double zero = QbToUnit(&axis, 0);
  const bool spans_zero = seen.front() < zero && zero < seen.back();
  const double origin = spans_zero ? zero : seen[seen.size() / 2];
  if (axis.step > 0) {
    add(kQbLine, 0, 1, 3);
    seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
    if (seen.size() <= kMaxHats) {
      for (const double value : seen) add(kQbHat, value, 1 / axis.step, 6);
      return;
    }
  } else if (axis.periodic) {
    for (const double harmonic : {1, 2}) {
      add(kQbWave, zero, harmonic, 4 * harmonic);
      add(kQbWave, zero - 0.5 / harmonic, harmonic, 4 * harmonic);
    }
    if (!for_reward) return;  // dynamics have no seam, but a cost on the wrapped angle has
    add(kQbLine, origin, 1, 7);
  } else {
    add(kQbLine, origin, 1, 3);
  }
  add(kQbSquare, origin, 1, 6);
  add(kQbCube, origin, 1, 9);
  for (int k = 0; k < kHinges; ++k) {
    const double knot =
        2 * k + 1 == kHinges ? origin : seen[seen.size() * (2 * k + 1) / (2 * kHinges)];
    add(kQbHinge, KnotRange(seen.front(), seen.back()).Clamp(knot), 2 * k + 1 < kHinges ? -1 : 1,
        12);
  }
  if (spans_zero) add(kQbJump, zero, 1, 14);
}

// An action, or a past value of one.
bool HoldsAction(const Draft& draft, int axis) {
  return axis >= draft.states || (axis >= 0 && HoldsAction(draft, draft.axes[axis].previous));
}

}  // namespace

std::vector<Candidate> Dictionary(const Draft& draft, std::span<const Row> rows, int inputs) {
  std::vector<Candidate> dictionary;
  for (int input = 0; input < inputs && !rows.empty(); ++input) {
    std::vector<double> seen;
    for (const Row& row : rows) seen.push_back(row.inputs[input]);
    AddCandidates(draft.axes[input % draft.size()], input, std::move(seen), inputs > draft.size(),
                  HoldsAction(draft, input % draft.size()), dictionary);
  }
  return dictionary;
}

}  // namespace qbound
