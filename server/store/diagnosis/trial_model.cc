#include "server/store/diagnosis/trial_model.h"

#include "server/estimate/frame.h"
#include "server/estimate/model.h"
#include "storage/status.h"

namespace qbound {
namespace {

// The axis itself, or the one whose past value it holds.
int PresentAxis(const Space& space, int i) {
  while (space.axes[i].previous >= 0) i = space.axes[i].previous;
  return i;
}

}  // namespace

absl::StatusOr<TrialModel> TrialModel::Fit(const Space& space, std::span<const Transition> steps,
                                           int hidden, const Cancelled& cancelled) {
  TrialModel model(Space{space.axes, space.states});
  for (int i = 0; i < space.size(); ++i) {
    if (PresentAxis(space, i) == hidden) model.hidden_.push_back(i);
  }
  model.stand_in_ = steps.front().from;
  std::vector<Witness> witnesses;
  for (const Transition& step : steps) {  // without rewards, which would only take time to fit
    witnesses.push_back({{.from = model.Blinded(step.from),
                          .to = model.Blinded(step.to),
                          .periods = step.periods}});
  }
  model.draft_ = ChooseFrame(model.space_, witnesses);
  for (Job job(FitModel(ToSamples(model.draft_.view(), witnesses), model.draft_)); job.Resume();) {
    QB_RETURN_IF_ERROR(GoOnUnless(cancelled));
  }
  return model;
}

Point TrialModel::Blinded(Point point) const {
  for (const int i : hidden_) point[i] = stand_in_[i];
  return point;
}

Point TrialModel::Next(const Point& from, double periods) const {
  const QbModel model = draft_.view().model;
  const Point start = Blinded(from);
  QbPath path{.weight = 1};
  for (int i = 0; i < space_.size(); ++i) path.at[i] = QbToUnit(&model.axes[i], start[i]);
  QbStep(&model, 1, &path);
  Point next{};
  for (int i = 0; i < space_.states; ++i) {
    const Axis& axis = space_.axes[i];
    const double reached = QbFromUnit(&model.axes[i], path.at[i]);
    next[i] = axis.previous >= 0 ? from[axis.previous]
              : axis.discrete()
                  ? axis.range.Clamp(reached)
                  : axis.Encode(from[i] + periods * axis.Difference(reached, from[i]));
  }
  return next;
}

}  // namespace qbound
