#include "client/csv/transitions.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/csv/reward.h"
#include "client/past.h"

namespace qbound::csv {
namespace {

constexpr double kWidestDuration = 1e6;  // as a factor on the period

std::string ExtentText(const v1::Axis& axis) {
  if (!axis.values().empty())
    return "the values " + absl::StrJoin(axis.values(), ", ").substr(0, 200);
  return absl::StrFormat("%.9g to %.9g", axis.min(), axis.max());
}

// Turns the steps of one file into transitions of a store.
class Converter {
 public:
  Converter(const Plan& plan, const Rows& rows)
      : spec_(plan.spec),
        rows_(rows),
        layout_(spec_),
        axes_(layout_.get()),
        past_(spec_),
        reward_(plan.reward, spec_, plan.logs.columns.extras),
        states_read_(static_cast<int>(plan.logs.columns.state.size())),
        next_states_read_(static_cast<int>(plan.logs.columns.next_state.size())) {}

  void Check(const Row& row) const {
    for (int i = 0; i < states_read_; ++i) CheckState(i, row.state[i], rows_.state_column(i));
    for (int i = 0; i < next_states_read_; ++i) {
      CheckState(i, row.next_state[i], rows_.next_state_column(i));
    }
    for (int a = 0; a < axes_.actions; ++a) {
      double coordinate = 0;
      if (std::isnan(row.action[a]) ||
          QbEncodeInRange(&axes_.action[a], row.action[a], &coordinate))
        continue;
      Refuse(spec_.action(a), row.action[a], rows_.action_column(a));
    }
  }

  // Null while the past is not yet known.
  const v1::Transition* Convert(Step step) {
    CheckAveraging(step);
    for (int i = 0; i < states_read_; ++i) {
      step.state[i] = QbIntoRange(&axes_.state[i], step.state[i]);
      step.next_state[i] = QbIntoRange(&axes_.state[i], step.next_state[i]);
    }
    MarkIfInexact(step);
    if (!SetStates(step)) return nullptr;
    out_.mutable_action()->Assign(step.action.begin(), step.action.begin() + axes_.actions);
    out_.set_terminated(step.terminated);
    const double periods = SetDuration(step);
    const double reward = reward_.Of(out_, step, periods);
    // A parameter's other values may make an undefined reward a number.
    if (!(std::abs(reward) <= 1e100) && spec_.parameters().empty()) {
      Fail(absl::StrFormat("the reward of the step that ends here is %g; change --reward", reward));
    }
    if (spec_.reward().empty()) out_.set_reward(reward);
    return &out_;
  }

 private:
  [[noreturn]] void Fail(const std::string& problem) const {
    rows_.sheet().Fail(rows_.state_column(0), problem);
  }

  [[noreturn]] void Refuse(const v1::Axis& axis, double number, int column) const {
    rows_.sheet().Fail(column,
                       absl::StrFormat("%.9g does not fit the axis, which takes %s; declare a "
                                       "wider one, for an existing store with qbound update",
                                       number, ExtentText(axis)));
  }

  void CheckState(int i, double number, int column) const {
    double coordinate = 0;
    if (!QbEncodeState(&axes_.state[i], number, &coordinate))
      Refuse(spec_.state(i), number, column);
  }

  void CheckAveraging(const Step& step) const {
    for (int a = 0; a < axes_.actions; ++a) {
      if (!step.varied[a]) continue;
      const QbDimension& axis = axes_.action[a];
      if (axis.count == 0 && !axis.periodic) continue;
      const char* why = axis.periodic ? "is an angle" : "is discrete";
      rows_.sheet().Fail(rows_.action_column(a),
                         absl::StrFormat("the action changed within the period that ends here, and "
                                         "cannot be averaged as it %s; take the log's own period",
                                         why));
    }
  }

  // The numbers of an inexact step live on in the past values of those that follow it.
  void MarkIfInexact(const Step& step) {
    if (step.first) tainted_ = 0;
    out_.set_inexact(step.inexact || tainted_ > 0);
    if (states_read_ == axes_.states) return;
    tainted_ = step.inexact ? QbPastDepth(&axes_) : std::max(0, tainted_ - 1);
  }

  bool SetStates(Step& step) {
    if (states_read_ == axes_.states) {
      out_.mutable_state()->Assign(step.state.begin(), step.state.begin() + axes_.states);
      QbNextState(&axes_, step.action.data(), step.next_state.data(), step.state.data());
      out_.mutable_next_state()->Assign(step.state.begin(), step.state.begin() + axes_.states);
      return true;
    }
    if (step.first) past_.Start(std::span(step.state).first(states_read_));
    const bool known = past_.known();
    out_.mutable_state()->Assign(past_.state().begin(), past_.state().end());
    past_.Advance(std::span(step.action).first(axes_.actions),
                  std::span(step.next_state).first(states_read_));
    out_.mutable_next_state()->Assign(past_.state().begin(), past_.state().end());
    return known;
  }

  // Returns it in periods.
  double SetDuration(const Step& step) {
    out_.clear_duration();
    if (step.duration == 0 || !spec_.has_period()) return 1;
    const double periods = step.duration / spec_.period();
    if (periods > kWidestDuration || periods < 1 / kWidestDuration) {
      Fail(absl::StrFormat("a step of %g s is far from the period of %g s; check --time-unit",
                           step.duration, spec_.period()));
    }
    if (std::abs(step.duration - spec_.period()) <= std::min(1e-9, 1e-6 * spec_.period())) return 1;
    out_.set_duration(step.duration);
    return periods;
  }

  const v1::Spec& spec_;
  const Rows& rows_;
  client::Layout layout_;
  const QbLayout& axes_;
  client::Past past_;
  Reward reward_;
  int states_read_;
  int next_states_read_;
  int tainted_ = 0;  // so many more steps
  v1::Transition out_;
};

}  // namespace

Rows ReadTransitions(const Plan& plan, size_t file, const OnProgress& on_progress,
                     const std::function<void(const v1::Transition&)>& visit) {
  Rows rows = plan.logs.Open(file);
  const std::string& path = plan.logs.sources[file].path;
  const v1::Spec& spec = plan.spec;
  if (spec.has_period() && Seconds(rows.step()) > 1.5 * spec.period() &&
      !spec.state().rbegin()->previous().empty()) {
    throw std::runtime_error(absl::StrFormat(
        "%s has a row every %g s, too few for past values %g s apart; take a longer --period", path,
        Seconds(rows.step()), spec.period()));
  }
  Converter converter(plan, rows);
  Resampler resampler(plan.logs.columns, rows.step(), spec.period());
  plan.logs.Read(file, rows, on_progress, [&](const Row& row) {
    if (row.duration > 0 && !spec.has_period()) {
      throw std::runtime_error(path + " has durations; give the store a period with qbound update");
    }
    converter.Check(row);
    const Step* step = resampler.Add(row);
    if (const v1::Transition* transition = step ? converter.Convert(*step) : nullptr)
      visit(*transition);
  });
  return rows;
}

}  // namespace qbound::csv
