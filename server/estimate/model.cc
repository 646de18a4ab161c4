#include "server/estimate/model.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/boundary.h"
#include "server/estimate/dictionary.h"
#include "server/estimate/drift.h"
#include "server/estimate/regression.h"

namespace qbound {
namespace {

Row RowOf(const Sample& sample, double target) {
  return {sample.inputs.data(), target, 1, sample.age, sample.crowded};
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
  co_yield elements_of(Regress(draft, rows, draft.size(), motion));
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
  co_yield elements_of(Regress(draft, rows, draft.size(), motion));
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
  co_yield elements_of(FitBoundary(rows, dictionary, boundary));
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
  const bool learned = draft.program.empty();
  std::vector<Regression> motions(draft.states);
  Regression reward;
  Regression ending;
  std::vector<Row> rows;
  for (const Sample& s : samples) {
    if (learned && !s.terminated) rows.push_back(RowOf(s, s.reward));
  }
  std::vector<Job> fits;
  fits.emplace_back(Regress(draft, rows, inputs, reward));
  fits.emplace_back(FitEnding(draft, samples, ending));
  for (int i = 0; i < draft.states; ++i) {
    if (const int source = draft.axes[i].previous; source >= 0) {
      motions[i].formula = {{{kQbLine, source, 0, 1}, {kQbLine, i, 0, 1}}, {{1, {1}}, {-1, {2}}}};
      motions[i].seen = {-1, 1};
    } else if (!draft.IsParameter(i)) {
      fits.emplace_back(FitMotion(draft, samples, i, motions[i]));
    }
  }
  co_yield elements_of(Together(std::move(fits)));

  for (const Regression& motion : motions) {
    AppendOutput(motion, motion.seen.Widened((motion.exact ? 4 : 0.5) * motion.seen.width()),
                 draft);
  }
  // A plan seeks out any reward that the fit invents, so only an exact one may promise much more.
  const Interval range{reward.seen.lo - 4 * reward.seen.width(),
                       reward.seen.hi + (reward.exact ? reward.seen.width() : 0)};
  AppendOutput(reward, range, draft);
  AppendOutput(ending, {0, 1}, draft);

  rows.clear();
  for (const Sample& s : samples) {
    if (!learned || !s.terminated) continue;
    rows.push_back({s.inputs.data(), s.reward - range.Clamp(reward.At(s.inputs.data()))});
  }
  Regression final_reward;
  co_yield elements_of(Regress(draft, rows, inputs, final_reward));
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
    co_yield elements_of(FitOutputs(samples, rough));
    for (Sample& sample : samples) Retime(rough.view().model, sample);
  }
  co_yield elements_of(FitOutputs(samples, draft));
}

}  // namespace qbound
