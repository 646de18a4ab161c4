#include "server/web/log_digest.h"

namespace qbound {
namespace {

constexpr size_t kCurveBins = 256;
constexpr size_t kSampleSize = 2000;
constexpr size_t kOpenRuns = 64;
constexpr std::chrono::milliseconds kReadingTime{200};

}  // namespace

void Curve::Add(uint64_t position, double value) {
  if (bins_.size() == kCurveBins && bins_.back().count == bin_size_) {
    for (size_t k = 0; k < kCurveBins / 2; ++k) {
      const Bin later = bins_[2 * k + 1];
      bins_[k] = {later.position, 2 * bin_size_, bins_[2 * k].sum + later.sum};
    }
    bins_.resize(kCurveBins / 2);
    bin_size_ *= 2;
  }
  if (bins_.empty() || bins_.back().count == bin_size_) bins_.emplace_back();
  bins_.back() = {position, bins_.back().count + 1, bins_.back().sum + value};
}

std::vector<std::array<double, 2>> Curve::points() const {
  std::vector<std::array<double, 2>> points;
  points.reserve(bins_.size());
  for (const Bin& bin : bins_) points.push_back({bin.position + 1.0, bin.sum / bin.count});
  return points;
}

absl::Status LogDigest::CatchUp(Store& store) {
  const std::shared_ptr<const Syllabus> syllabus = store.view()->syllabus;
  LogCursor cursor(store.log(), syllabus, position_);
  const Clock::time_point end = Clock::now() + kReadingTime;
  while (position_ < cursor.available() && Clock::now() < end) {
    QB_ASSIGN_OR_RETURN(const std::vector<Transition> steps, cursor.Next(cursor.available()));
    for (const Transition& step : steps) Add(step, syllabus->space().states);
    position_ = cursor.position();
  }
  return absl::OkStatus();
}

void LogDigest::Add(const Transition& step, int states) {
  rewards_.Add(step.position, step.reward);
  // Reservoir sampling.
  if (++seen_ <= kSampleSize) {
    sample_.push_back(step.from);
  } else if (const uint64_t place = random_() % seen_; place < kSampleSize) {
    sample_[place] = step.from;
  }

  Run run{step.to, step.position, step.position, step.reward, step.terminated};
  const auto before = std::ranges::find_if(runs_, [&](const Run& open) {
    return !open.terminated && open.end[0] == step.from[0] &&
           std::equal(open.end.begin(), open.end.begin() + states, step.from.begin());
  });
  if (before != runs_.end()) {
    run.first = before->first;
    run.steps += before->steps;
    run.reward += before->reward;
    runs_.erase(before);
  }
  runs_.push_front(run);
  if (runs_.size() <= kOpenRuns) return;
  if (runs_.back().episode()) returns_.Add(runs_.back().last, runs_.back().reward);
  runs_.pop_back();
}

Curve LogDigest::returns() const {
  uint64_t latest_start = 0;
  for (const Run& run : runs_) latest_start = std::max(latest_start, run.first);
  Curve curve = returns_;
  for (auto run = runs_.rbegin(); run != runs_.rend(); ++run) {
    // A time limit leaves no mark, but another run begins after it.
    const bool ended = run->terminated || run->last < latest_start;
    if (ended && run->episode()) curve.Add(run->last, run->reward);
  }
  return curve;
}

}  // namespace qbound
