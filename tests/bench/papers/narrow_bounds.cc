// The experiments of the thesis's chapter 12.
#include "server/bounds/choice.h"
#include "server/bounds/prover.h"
#include "server/bounds/width.h"
#include "tests/bench/papers/trial.h"

namespace qbound::papers {
namespace {

constexpr int kSlicePoints = 400;
constexpr int kExtremeProbes = 2048;

// The transitions that each of a range of widths takes, by (11-2-22) and (11-2-27).
Json Forecasts(const Bounds& untaught) {
  Json curves;
  for (int k = 0; k < 100; ++k) {
    const double width = 0.9999 * std::pow(0.9995, k * k) * untaught.premises().value().width();
    const Forecast forecast = ForecastWidth(untaught, std::nullopt, width);
    curves["width"].push_back(width);
    curves["bound"].push_back(forecast.thesis_bound.value());
    curves["estimate"].push_back(forecast.thesis_estimate.value());
  }
  return curves;
}

void AddWidths(const Bounds& bounds, Json& curves) {
  const Premises& premises = bounds.premises();
  Interval widths = kNothing;
  for (int k = 0; k < kExtremeProbes; ++k) {
    const double width = bounds.Q(PointAt(premises.space(), premises.box(), EvenShares(k))).width();
    widths = Hull(widths, {width, width});
  }
  curves["width"].push_back(MeanWidth(bounds, std::nullopt));
  curves["narrowest"].push_back(widths.lo);
  curves["widest"].push_back(widths.hi);
  curves["blocks"].push_back(bounds.blocks());
}

// The bounds along the first axis, with all others at 0.
Json Slice(const Bounds& bounds) {
  Json curves;
  const Interval range = bounds.premises().box()[0];
  for (int k = 0; k < kSlicePoints; ++k) {
    const Point point{std::lerp(range.lo, range.hi, (k + 0.5) / kSlicePoints)};
    curves["x"].push_back(point[0]);
    curves["lower"].push_back(bounds.Q(point).lo);
    curves["upper"].push_back(bounds.Q(point).hi);
  }
  return curves;
}

Json FirstCoordinates(const std::vector<Transition>& episode) {
  Json curve;
  for (const Transition& step : episode) curve.push_back(step.from[0]);
  return curve;
}

// An episode under each exploitation rule.
Json Exploit(Trial& trial, const Bounds& bounds, const Point& start) {
  Json curves;
  for (const auto& [name, rule] :
       {std::pair("lower", Rule::kLower), {"upper", Rule::kUpper}, {"midpoint", Rule::kMidpoint}}) {
    const Controller controller = [&, by = rule](const Point& state) {
      return Choose(bounds, state, trial.space().box(), by, {});
    };
    curves[name] = FirstCoordinates(trial.Episode(start, controller));
  }
  return curves;
}

}  // namespace

// Takes "transitions", "suggested" or else random ones, and a "start" for the first axis. With one
// pass each suggestion follows the last transition, as in the thesis. With replay they come in
// rounds, as a simulator would ask for them.
Json NarrowBounds(const Json& request) {
  Trial trial(request);
  const auto prover = Prover::For(trial.syllabus().declaration, kTrialMemory);
  const bool suggested = request.at("suggested");
  const bool singly = suggested && trial.syllabus().spec.value_slopes().approximator().one_pass();
  Json result{{"forecasts", Forecasts(*prover->Publish())}};
  double seconds = 0;
  for (int done = 0, total = request.at("transitions"); done < total;) {
    const int checkpoint = std::min(total, std::max(done + 10, done * 4 / 3));
    const double began = CpuSeconds();
    while (done < checkpoint) {
      std::vector<Point> points(singly ? 1 : std::min(checkpoint - done, 10'000));
      if (suggested) {
        points = prover->Publish()->Suggest(static_cast<int>(points.size()), std::nullopt, {});
      } else {
        std::ranges::generate(points, [&] { return trial.RandomPoint(); });
      }
      std::vector<Transition> steps(points.size());
      std::ranges::transform(points, steps.begin(), [&](const Point& x) { return trial.Step(x); });
      prover->Add(steps);
      Settle(*prover);
      done += static_cast<int>(steps.size());
    }
    seconds += CpuSeconds() - began;
    if (prover->conflict()) throw std::runtime_error(prover->conflict()->reason);
    result["transitions"].push_back(done);
    result["seconds"].push_back(seconds);
    AddWidths(*prover->Publish(), result);
  }
  const auto bounds = prover->Publish();
  result["slice"] = Slice(*bounds);
  result["episodes"] = Exploit(trial, *bounds, {request.at("start").get<double>()});
  return result;
}

// An episode from the "start" under the estimate, after so many random "transitions".
Json Steer(const Json& request) {
  Trial trial(request);
  Estimator estimator = trial.MakeEstimator();
  std::vector<Transition> steps(request.at("transitions").get<size_t>());
  std::ranges::generate(steps, [&] { return trial.Step(trial.RandomPoint()); });
  estimator.Add(steps);
  Settle(estimator);
  const Controller best = [&](const Point& state) {
    return estimator.Publish()->Best(state, {.box = trial.space().box()});
  };
  return {{"episode", FirstCoordinates(trial.Episode({request.at("start").get<double>()}, best))}};
}

}  // namespace qbound::papers
