// A store's status.
#include "absl/strings/str_cat.h"
#include "server/store/store.h"

namespace qbound {
namespace {

constexpr int kExclusionsShown = 100;

void DescribeVersions(const Roster& roster, const View& latest, v1::Store& out) {
  const Pin* live = roster.live();
  out.set_latest_version(latest.version);
  out.set_live_version(live != nullptr ? live->header().version() : latest.version);
  if (live != nullptr) out.set_live_pin(live->name());
  out.set_pins(roster.pins.size());
  for (const auto& pin : roster.pins) {
    if (!pin->view().ok()) out.add_problems(std::string(pin->view().status().message()));
  }
}

void DescribeReward(const Syllabus& syllabus, v1::Store& out) {
  const int64_t position = *syllabus.undefined_reward;
  if (position < 0) return;
  out.add_problems(absl::StrCat(
      "The reward is undefined or infinite at some transitions, such as position ", position,
      syllabus.space().parameters.empty() ? ", and those are not learned from"
                                          : ", with each parameter at the middle of its range",
      ". Give a reward that is defined everywhere, or exclude them."));
}

}  // namespace

v1::Store Store::Describe(bool in_full) const {
  v1::Store out;
  out.set_name(name_);
  std::unique_lock lock(mutex_);
  out.set_state(loading_        ? v1::Store::STATE_LOADING
                : failure_.ok() ? v1::Store::STATE_READY
                                : v1::Store::STATE_DAMAGED);
  if (!failure_.ok()) out.add_problems(std::string(failure_.message()));
  for (const auto& [subject, problem] : problems_) {
    out.add_problems(absl::StrCat(subject, ": ", problem));
  }
  if (out.state() != v1::Store::STATE_READY) {
    if (in_full && record_.ok()) *out.mutable_spec() = record_->spec();
    return out;
  }
  const std::shared_ptr<Study> current = study_;
  lock.unlock();

  // In this order, so that the view is no older than `learned` says.
  out.set_learned(current->learned());
  const std::shared_ptr<const View> now = current->view();
  out.set_transitions(log_->size());
  out.set_dropped(log_->dropped());
  const std::shared_ptr<const Roster> roster = pins_.roster();
  DescribeVersions(*roster, *now, out);
  if (now->prediction_error) out.set_prediction_error(*now->prediction_error);
  out.set_baseline_takeovers(baseline_takeovers_);
  out.set_baseline_queries(baseline_queries_);
  out.set_guarantee(now->guarantee());
  out.set_excluded(now->syllabus->excluded.size());
  out.set_blocks(now->certificate ? now->bounds()->blocks() : 0);
  out.set_vertices(now->estimate->vertices());
  out.set_memory_bytes(now->prover.bytes + now->estimator.bytes + roster->bytes());
  out.set_memory_budget_bytes(current->memory_budget());
  out.set_at_budget(now->prover.at_budget || now->estimator.at_budget);
  if (const std::string problem = now->estimate->problem(); !problem.empty())
    out.add_problems(problem);
  if (const std::string& why = now->syllabus->uncertifiable; !why.empty()) {
    out.add_problems("The store certifies nothing in spite of its slopes, because " + why + ".");
  }
  DescribeReward(*now->syllabus, out);
  if (!in_full) return out;

  *out.mutable_spec() = now->syllabus->spec;
  *out.mutable_exclusions() = now->syllabus->excluded.ToRuns();
  while (out.exclusions_size() > kExclusionsShown) out.mutable_exclusions()->RemoveLast();
  if (now->refutation) *out.mutable_refutation() = *now->refutation;
  if (now->certificate) {
    out.set_average_width(now->certificate->widths().average);
    out.set_noise_width(now->certificate->widths().noise);
    lock.lock();
    if (study_ == current) recent_width_ = out.average_width();
  }
  return out;
}

}  // namespace qbound
