#include "server/store/learning/budget.h"

#include <bit>

namespace qbound {
namespace {

constexpr size_t kLeastForAnEstimator = 256 << 10;

size_t ForEstimates(size_t budget) { return budget / 4; }
size_t ForSuggestions(size_t budget) { return budget / 16; }
size_t ForBounds(size_t budget) { return budget - ForEstimates(budget) - ForSuggestions(budget); }

}  // namespace

size_t StoreBudget(const Host& host, const Syllabus& syllabus) {
  const size_t declared = size_t{syllabus.spec.memory_budget_mib()} << 20;
  return declared > 0 ? declared : host.options.store_memory;
}

size_t ProverAllowance(const Host& host, const Syllabus& syllabus, size_t held, size_t pinned) {
  const size_t limit = ForBounds(host.options.server_memory);
  const size_t free = limit - std::min<size_t>(limit, host.prover_bytes);
  const size_t share = ForBounds(StoreBudget(host, syllabus));
  // Every thread may be growing a prover at this moment.
  return std::min((share - std::min(share, pinned)) / kProverCopies,
                  held + free / kProverCopies / host.options.learner_threads);
}

size_t SuggestionAllowance(const Host& host, const Syllabus& syllabus) {
  return ForSuggestions(std::min(StoreBudget(host, syllabus),
                                 host.options.server_memory / std::bit_ceil(host.stores.load())));
}

RationedEstimator::RationedEstimator(const Host& host, std::shared_ptr<const Syllabus> syllabus)
    : host_(host), syllabus_(std::move(syllabus)), allowance_(Allowance()), estimator_(Make()) {}

size_t RationedEstimator::Allowance() const {
  const size_t server = host_.options.server_memory;
  const size_t store = StoreBudget(host_, *syllabus_);
  // In steps, so that not every new store changes it.
  const size_t equal = ForEstimates(server) / std::bit_ceil(host_.stores.load());
  const size_t own = syllabus_->has_slopes()
                         ? ForEstimates(store)
                         : store - std::min(store, pinned_ + ForSuggestions(store));
  return std::max(kLeastForAnEstimator, std::min(equal, own) / kEstimatorCopies);
}

std::unique_ptr<Estimator> MakeEstimator(const Syllabus& syllabus, size_t max_bytes) {
  EstimatorOptions options{.window = syllabus.spec.window(), .mesh = syllabus.mesh};
  if (syllabus.reward) options.reward = syllabus.reward->program();
  return std::make_unique<Estimator>(syllabus.space(), syllabus.declaration.discount, max_bytes,
                                     std::move(options));
}

// An estimator's budget is fixed, so its state moves into a new one.
void RationedEstimator::Ration(size_t pinned) {
  pinned_ = pinned;
  const size_t now = Allowance();
  if (std::exchange(allowance_, now) == now) return;
  ArchiveWriter writer;
  estimator_->Save(writer);
  const std::string state = std::move(writer).Finish();
  ArchiveReader reader(state);
  if (auto next = Make(); next->Load(reader)) estimator_ = std::move(next);
}

}  // namespace qbound
