#include "server/estimate/schedule.h"

#include <algorithm>
#include <cmath>

#include "server/estimate/frame.h"
#include "server/estimate/incentive.h"

namespace qbound {
namespace {

constexpr uint64_t kYoung = 4000;     // transitions, below which plans are cheap
constexpr uint64_t kMature = 25'000;  // transitions, beyond which the mesh grows no more
constexpr uint64_t kAlert = 16;       // transitions between the first two plans after a calm
constexpr double kTolerated = 0.02;   // surprise a transition
constexpr double kFading = 0.99;      // of the prediction error, a transition

}  // namespace

// 1 for news that may change the whole plan, and less for a mere misfit.
double Schedule::Surprise(const QbPolicy& policy, const Transition& transition) {
  if (policy.values == nullptr) return 1;
  const QbModel& model = policy.model;
  const Sample sample = ToSample(policy, {transition});
  QbPath path{.weight = 1};
  std::copy_n(sample.inputs.begin(), model.states + model.actions, path.at);
  QbStep(&model, 1, &path);
  Unit misses{};
  for (int i = 0; i < model.states && !sample.terminated; ++i) {
    if (model.axes[i].previous >= 0) continue;
    const double miss = path.at[i] - sample.inputs[i] - sample.change[i];
    misses[i] = QbClamp(model.axes[i].periodic ? QbWrap(miss) : miss, -2, 2);
    missed_ += misses[i] * misses[i];
    moved_ += std::min(sample.change[i] * sample.change[i], 4.0);
  }
  missed_ *= kFading;
  moved_ *= kFading;

  if (std::abs(path.weight - (sample.terminated ? 0 : 1)) > 0.9) return 1;
  if (sample.terminated) return 0;
  if (QbCoverage(&policy, transition.to.data()) < 0.05) return 1;

  const QbOutput& reward = model.outputs[model.states + kQbReward];
  const bool learned = model.program == nullptr;
  const double most = reward.hi + 4 * reward.error + 0.1 * (reward.hi - reward.lo) + 1e-9;
  if (learned && sample.reward > most) return 1;
  const auto misfit = [](const QbOutput& output, double miss) {
    return std::abs(miss) > 5 * output.error + 0.005 * (output.hi - output.lo) + 1e-9;
  };
  bool missed = learned && path.weight == 1 && misfit(reward, path.reward - sample.reward);
  for (int i = 0; i < model.states; ++i) missed |= misfit(model.outputs[i], misses[i]);
  return missed ? 0.25 : 0;
}

std::optional<double> Schedule::prediction_error() const {
  if (!(moved_ > 0)) return std::nullopt;
  return std::min(std::sqrt(missed_ / moved_), 1e6);
}

void Schedule::Observe(const QbPolicy& policy, const Transition& transition, bool in_bulk) {
  const bool mature = ++seen_ > kMature;
  if (mature && in_bulk && seen_ % 7 != 0) return;
  const double surprise = Surprise(policy, transition);
  if (surprised_at_ > 0) return;
  surprise_ = std::max(surprise_ + surprise - kTolerated, 0.0);
  if (surprise_ > (mature ? 4 : 0.9)) surprised_at_ = seen_;
}

bool Schedule::due() const {
  const uint64_t fresh = seen_ - planned_;
  const uint64_t routine = std::min(planned_ < kMature ? planned_ / 4 : 3 * planned_, window_ / 4);
  return fresh > 0 && fresh >= (surprised_at_ > 0 ? std::min(patience_, routine) : routine);
}

void Schedule::Planned(uint64_t transitions, const QbPolicy& policy) {
  // Some data surprise every plan, and each time that happens at once the next must wait longer.
  const bool futile = surprised_at_ > 0 && surprised_at_ <= planned_ + patience_;
  const uint64_t usual = std::min({transitions, kMature, window_ / 4}) / 10;
  if (transitions <= kYoung) {
    patience_ = usual;
  } else if (surprised_at_ == 0 || surprised_at_ > planned_ + std::max(patience_, usual)) {
    patience_ = std::min(usual, kAlert);  // news after a calm are followed as in a young store
  } else if (patience_ < usual) {
    patience_ = std::min(2 * patience_ + 1, usual);
  } else {
    patience_ = futile ? std::min(4 * patience_ + usual, 3 * transitions) : usual;
  }
  planned_ = transitions;
  if (surprised_at_ <= transitions) surprise_ = surprised_at_ = 0;
  // An explorer with nothing else to do lingers wherever it was last sent, so it needs news often.
  if (policy.values != nullptr && transitions < kYoung && Aimless(policy.model)) {
    surprised_at_ = transitions;
    patience_ = std::min<uint64_t>(usual, 15 + transitions / 40);
  }
}

void Schedule::Save(ArchiveWriter& archive) const {
  for (const uint64_t count : {seen_, planned_, surprised_at_, patience_}) archive.Write(count);
  for (const double sum : {surprise_, missed_, moved_}) archive.Write(sum);
}

bool Schedule::Load(ArchiveReader& archive) {
  for (uint64_t* count : {&seen_, &planned_, &surprised_at_, &patience_}) {
    *count = archive.Read<uint64_t>();
  }
  for (double* sum : {&surprise_, &missed_, &moved_}) *sum = archive.Read<double>();
  return archive.ok() && planned_ <= seen_ && std::isfinite(surprise_ + moved_) && missed_ >= 0;
}

}  // namespace qbound
