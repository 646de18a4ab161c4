#include "server/estimate/model.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/boundary.h"
#include "server/estimate/drift.h"
#include "server/estimate/sparse_fit.h"
#include "server/estimate/tree.h"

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
    const double knot = seen[seen.size() * (2 * k + 1) / (2 * kHinges)];
    add(kQbHinge, 2 * k + 1 == kHinges ? origin : knot, 2 * k + 1 < kHinges ? -1 : 1, 12);
  }
  if (spans_zero) add(kQbJump, zero, 1, 14);
}

// An action, or a past value of one.
bool HoldsAction(const Draft& draft, int axis) {
  return axis >= draft.states || (axis >= 0 && HoldsAction(draft, draft.axes[axis].previous));
}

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

Row RowOf(const Sample& sample, double target) {
  return {sample.inputs.data(), target, 1, sample.stale, sample.crowded};
}

double SquaredTargets(std::span<const Row> rows) {
  double sum = 0;
  for (const Row& row : rows) sum += row.target * row.target;
  return sum;
}

// A tree for what the formula left over, if one grown on some stretches of time predicts the rest.
std::vector<QbNode> CorrectLocally(std::span<const Row> residuals, int inputs) {
  const auto grow = [&](std::span<const Row> rows) {
    const double variance = SquaredTargets(rows) / std::max<double>(rows.size(), 1);
    return GrowTree(
        rows,
        {.preference = std::vector<double>(inputs, 1), .min_leaf = 2, .leaf_cost = 3 * variance});
  };
  std::array<std::vector<Row>, 2> parts;
  for (size_t n = 0; n < residuals.size(); ++n) {
    parts[n * 12 / residuals.size() % 3 == 1].push_back(residuals[n]);
  }
  const std::vector<QbNode> trial = grow(parts[0]);
  const double before = SquaredTargets(parts[1]);
  for (Row& row : parts[1]) row.target -= QbTreeAt(trial.data(), 0, row.inputs);
  if (SquaredTargets(parts[1]) < 0.8 * before) return grow(residuals);
  return {{.input = -1}};
}

// One output before it joins the draft.
struct Regression {
  Formula formula;
  std::vector<QbNode> tree{{.input = -1}};
  Interval seen{0, 0};  // the hull of the targets
  double error = 0;     // root mean square
  bool exact = true;

  double At(const double* inputs) const {
    return formula.At(inputs) + QbTreeAt(tree.data(), 0, inputs);
  }
};

std::vector<Row> Residuals(std::vector<Row> rows, const Regression& regression) {
  for (Row& row : rows) row.target -= regression.At(row.inputs);
  return rows;
}

// The size that the given share of the targets stay within.
double Quantile(std::vector<Row> rows, double share) {
  const auto nth = rows.begin() + static_cast<ptrdiff_t>(share * rows.size());
  std::ranges::nth_element(rows, nth, {}, [](const Row& row) { return std::abs(row.target); });
  return std::abs(nth->target);
}

// The rows that a regression misses least: the given share of them.
std::vector<Row> BestFitted(std::span<const Row> rows, const Regression& regression, double share) {
  const std::vector<Row> residuals = Residuals({rows.begin(), rows.end()}, regression);
  const double limit = Quantile(residuals, share);
  std::vector<Row> kept;
  for (size_t r = 0; r < rows.size(); ++r) {
    if (std::abs(residuals[r].target) <= limit) kept.push_back(rows[r]);
  }
  return kept;
}

// Many rewards are a plain law with local exceptions, such as obstacles, which bend a fit to all
// rows everywhere. This looks for a law that most rows obey exactly (least trimmed squares), from
// the median and from the fit so far.
Task FindPlainLaw(std::span<const Row> rows, const std::vector<Candidate>& dictionary,
                  int max_terms, double negligible, Regression& regression, bool& found) {
  constexpr double kMost = 0.6;
  const auto miss = [&](const Regression& trial) {
    return Quantile(Residuals({rows.begin(), rows.end()}, trial), kMost);
  };
  std::vector<Row> sorted(rows.begin(), rows.end());
  std::ranges::sort(sorted, {}, &Row::target);
  Regression trial{.formula = {.terms = {{sorted[sorted.size() / 2].target}}}};
  if (miss(regression) < miss(trial)) trial = regression;
  for (double last = kInfinity; miss(trial) > 0.1 * negligible;) {
    if (miss(trial) > 0.5 * last) co_return;
    last = miss(trial);
    const std::vector<Row> kept = BestFitted(rows, trial, kMost);
    for (Task t = FitFormula(kept, dictionary, max_terms, trial.formula); t.Resume();) co_yield {};
  }
  regression.formula = std::move(trial.formula);
  found = true;
}

Task Regress(const Draft& draft, std::vector<Row> all, int inputs, Regression& regression) {
  std::vector<Row> rows = all;
  std::erase_if(rows, [](const Row& row) { return row.crowded; });
  if (rows.empty()) co_return;
  const auto [least, most] = std::ranges::minmax(rows, {}, &Row::target);
  regression.seen = {least.target, most.target};
  const double n = rows.size();
  const double negligible = 1e-3 * regression.seen.width() + 1e-12;
  const int max_terms = 1 + static_cast<int>(std::min(n / 2, 8 + 1.2 * std::sqrt(n)));
  const std::vector<Candidate> dictionary = Dictionary(draft, rows, inputs);
  for (Task t = FitFormula(rows, dictionary, max_terms, regression.formula); t.Resume();)
    co_yield {};
  std::vector<Row> residuals = Residuals(rows, regression);
  regression.exact = std::sqrt(SquaredTargets(residuals) / n) <= negligible;

  // A few wild rows (impacts, glitches) would spoil the formula for all, so the tree gets those.
  const double tame = Quantile(residuals, 0.97);
  if (!regression.exact && SquaredTargets(residuals) > 0.6 * n * tame * tame) {
    const std::vector<Row> kept = BestFitted(rows, regression, 0.97);
    for (Task t = FitFormula(kept, dictionary, max_terms, regression.formula); t.Resume();)
      co_yield {};
    residuals = Residuals(rows, regression);
  }
  co_yield {};
  if (!regression.exact) {
    // Where nearly every reward is predicted exactly there is no noise, and one exception is news.
    bool trusted = inputs > draft.size() && Quantile(residuals, 0.8) <= negligible;
    if (inputs > draft.size() && n >= 100) {
      Task search = FindPlainLaw(rows, dictionary, max_terms, negligible, regression, trusted);
      while (search.Resume()) co_yield {};
      residuals = Residuals(rows, regression);
    }
    regression.tree = trusted ? GrowTree(residuals, {.preference = std::vector<double>(inputs, 1),
                                                     .leaf_cost = 100 * negligible * negligible})
                              : CorrectLocally(residuals, inputs);
  }
  CorrectForDrift(draft, Residuals(all, regression), regression.formula);
  regression.error = std::sqrt(SquaredTargets(Residuals(rows, regression)) / n);
  co_yield {};
}

// The number of a factor in the draft, which gets it if need be; -1 if there is no room.
int Intern(const QbFactor& factor, Draft& draft) {
  const auto same = [&](const QbFactor& other) {
    return other.kind == factor.kind && other.input == factor.input && other.knot == factor.knot &&
           other.rate == factor.rate;
  };
  const int index = std::ranges::find_if(draft.factors, same) - draft.factors.begin();
  if (index == kQbMaxFactors) return -1;
  if (index == std::ssize(draft.factors)) draft.factors.push_back(factor);
  return index + 1;
}

void AppendOutput(const Regression& regression, Interval range, Draft& draft) {
  QbOutput output{.lo = range.lo,
                  .hi = range.hi,
                  .error = regression.error,
                  .first_term = static_cast<int32_t>(draft.terms.size()),
                  .root = static_cast<int32_t>(draft.nodes.size())};
  for (QbTerm term : regression.formula.terms) {
    bool fits = true;
    for (uint16_t& f : term.factors) {
      const int number = f > 0 ? Intern(regression.formula.factors[f - 1], draft) : 0;
      fits = fits && number >= 0;
      f = number;
    }
    if (fits) draft.terms.push_back(term);
  }
  output.factors = static_cast<int32_t>(draft.factors.size());
  output.end_term = static_cast<int32_t>(draft.terms.size());
  for (QbNode node : regression.tree) {
    node.above += output.root;
    draft.nodes.push_back(node);
  }
  draft.outputs.push_back(output);
}

// Clipped steps hide the free motion, and the state after an ending need mean nothing. Both are
// left out if enough remains.
std::vector<Row> MotionRows(std::span<const Sample> samples, int axis) {
  const auto free = [](const Sample& s) { return !s.clipped && !s.terminated; };
  const bool plenty = 4 * std::ranges::count_if(samples, free) > std::ssize(samples);
  std::vector<Row> rows;
  for (const Sample& s : samples) {
    if (!plenty || free(s)) rows.push_back(RowOf(s, s.change[axis]));
  }
  return rows;
}

// A clipped step still says that the motion reached the edge, and counts if the fit denies that.
Task FitMotion(const Draft& draft, std::span<const Sample> samples, int i, Regression& motion) {
  std::vector<Row> rows = MotionRows(samples, i);
  for (Task task = Regress(draft, rows, draft.size(), motion); task.Resume();) co_yield {};
  const size_t free = rows.size();
  for (const Sample& s : samples) {
    const double next = s.inputs[draft.size() + i];
    if (!s.clipped || std::abs(next) < 1 - 1e-6 || free == samples.size()) continue;
    const double shortfall = next * (s.change[i] - motion.At(s.inputs.data()));
    if (shortfall > 4 * motion.error + 0.01 * motion.seen.width())
      rows.push_back(RowOf(s, s.change[i]));
  }
  if (rows.size() < free + 3) co_return;
  std::ranges::sort(rows, {}, &Row::inputs);  // back into the order of time
  motion = {};
  for (Task task = Regress(draft, rows, draft.size(), motion); task.Resume();) co_yield {};
}

// Describes where episodes end by a tree or by a smooth boundary, whichever is the shorter.
Task FitEnding(const Draft& draft, std::span<const Sample> samples, Regression& ending) {
  constexpr double kSplitPrice = 5;
  if (std::ranges::none_of(samples, &Sample::terminated)) co_return;
  std::vector<Row> rows;
  for (const Sample& s : samples) rows.push_back({s.inputs.data(), s.terminated ? 1. : 0.});
  // It is nearly always where a step leads that ends an episode.
  TreeOptions options{.preference = std::vector<double>(draft.size(), 0.3),
                      .enclose_from = draft.size(),
                      .leaf_cost = 0.05};
  options.preference.resize(draft.size() + draft.states, 1);
  ending.tree = GrowTree(rows, options);
  if (ending.tree.size() <= 5) co_return;
  double tree_cost = kSplitPrice * (ending.tree.size() - 1) / 2;
  for (const Row& row : rows) {
    tree_cost -= 2 * std::log(std::abs(1 - row.target - ending.At(row.inputs)));
  }
  co_yield {};

  std::vector<Candidate> dictionary = Dictionary(draft, rows, draft.size() + draft.states);
  std::erase_if(dictionary, [&](const Candidate& candidate) {
    return candidate.factor.input < draft.size() || candidate.price > 6;
  });
  Boundary boundary;
  for (Task task = FitBoundary(rows, dictionary, boundary); task.Resume();) co_yield {};
  if (!(boundary.cost < tree_cost)) co_return;
  const auto endings = std::ranges::count(rows, 1, &Row::target);
  const auto foreseen = std::ranges::count_if(rows, [&](const Row& row) {
    return row.target == 1 && boundary.log_odds.At(row.inputs) > 0;
  });
  if (3 * foreseen < 2 * endings) {
    if (endings < 12) co_return;  // a goal that was seen a few times must not be put down to luck
    double weight = 0;
    for (size_t n = 0; n < rows.size(); ++n) weight += rows[n].weight = samples[n].weight;
    ending.tree = GrowTree(
        rows,
        {.preference = options.preference, .min_leaf = 10, .leaf_cost = 3 * weight / rows.size()});
    co_return;
  }
  // Clamped to [0, 1], 1/2 + x/5 stands in for the logistic function.
  ending.formula = std::move(boundary.log_odds);
  for (QbTerm& term : ending.formula.terms) term.weight /= 5;
  ending.tree = {{.value = 0.5, .input = -1}};
}

Task FitOutputs(std::span<const Sample> samples, Draft& draft) {
  const int inputs = draft.size() + draft.states;
  for (int i = 0; i < draft.states; ++i) {
    Regression motion;
    if (const int source = draft.axes[i].previous; source >= 0) {
      motion.formula = {{{kQbLine, source, 0, 1}, {kQbLine, i, 0, 1}}, {{1, {1}}, {-1, {2}}}};
      motion.seen = {-1, 1};
    } else if (!draft.IsParameter(i)) {
      for (Task task = FitMotion(draft, samples, i, motion); task.Resume();) co_yield {};
    }
    AppendOutput(motion, motion.seen.Widened((motion.exact ? 4 : 0.5) * motion.seen.width()),
                 draft);
  }

  const bool learned = draft.program.empty();
  std::vector<Row> rows;
  for (const Sample& s : samples) {
    if (learned && !s.terminated) rows.push_back(RowOf(s, s.reward));
  }
  Regression reward;
  for (Task task = Regress(draft, rows, inputs, reward); task.Resume();) co_yield {};
  // A plan seeks out any reward that the fit invents, so only an exact one may promise much more.
  const Interval range{reward.seen.lo - 4 * reward.seen.width(),
                       reward.seen.hi + (reward.exact ? reward.seen.width() : 0)};
  AppendOutput(reward, range, draft);

  Regression ending;
  for (Task task = FitEnding(draft, samples, ending); task.Resume();) co_yield {};
  AppendOutput(ending, {0, 1}, draft);

  rows.clear();
  for (const Sample& s : samples) {
    if (!learned || !s.terminated) continue;
    rows.push_back({s.inputs.data(), s.reward - range.Clamp(reward.At(s.inputs.data()))});
  }
  Regression final_reward;
  for (Task task = Regress(draft, rows, inputs, final_reward); task.Resume();) co_yield {};
  AppendOutput(final_reward, final_reward.seen, draft);
}

// A step's rate of change is that at its middle, to second order. So a step of p periods stands for
// the step of one period with the same middle, which starts (p - 1) / 2 periods later.
void Retime(const QbModel& model, Sample& sample) {
  QbPath path{.weight = 1};
  std::copy_n(sample.inputs.begin(), model.states + model.actions, path.at);
  QbStep(&model, 1, &path);  // the measured rate would carry its noise into the inputs
  for (int i = 0; i < model.states; ++i) {
    if (model.axes[i].step > 0 || model.axes[i].previous >= 0) continue;
    const auto wrap = [&](double z) {
      return model.axes[i].periodic ? QbWrap(z) : QbClamp(z, -3, 3);
    };
    double& z = sample.inputs[i];
    z = wrap(z + wrap(path.at[i] - z) * (sample.periods - 1) / 2);
  }
}

}  // namespace

Task FitModel(std::vector<Sample> samples, Draft& draft) {
  for (Sample& sample : samples) {
    for (int i = draft.states - draft.parameters; i < draft.states; ++i) {
      sample.inputs[i] = sample.inputs[draft.size() + i] = 0;  // so that no fit depends on them
    }
  }
  MarkCrowds(draft, samples);
  DropStaleIfNeedless(draft, samples);
  const auto off_beat = [](const Sample& s) { return std::abs(s.periods - 1) > 0.2; };
  if (10 * std::ranges::count_if(samples, off_beat) > std::ssize(samples)) {
    Draft rough = draft;
    for (Task task = FitOutputs(samples, rough); task.Resume();) co_yield {};
    for (Sample& sample : samples) Retime(rough.view().model, sample);
  }
  for (Task task = FitOutputs(samples, draft); task.Resume();) co_yield {};
}

}  // namespace qbound
