#pragma once

#include <memory>

#include "server/estimate/estimator.h"
#include "server/store/host.h"
#include "server/store/spec/syllabus.h"

// How memory is shared out. Of a store's budget, and of the server's, a quarter is for
// estimates, a sixteenth for remembering suggested points, and the rest for bounds.

namespace qbound {

// A prover's state may exist three times: in the prover, in the published view and in a snapshot's
// buffer. An estimator's size includes what it has published.
inline constexpr size_t kProverCopies = 3;
inline constexpr size_t kEstimatorCopies = 2;

size_t StoreBudget(const Host& host, const Syllabus& syllabus);

// What a prover that holds `held` bytes may grow to: its share of the store's budget, or less if
// the server's is running out. The store's pins, of `pinned` bytes, come out of that share.
size_t ProverAllowance(const Host& host, const Syllabus& syllabus, size_t held, size_t pinned = 0);

// Its share of the store's budget, or an equal share of the server's if that is less.
size_t SuggestionAllowance(const Host& host, const Syllabus& syllabus);

std::unique_ptr<Estimator> MakeEstimator(const Syllabus& syllabus, size_t max_bytes);

// An estimator that keeps to its share of the store's budget and to an equal share of the server's.
class RationedEstimator final : public Learner {
 public:
  RationedEstimator(const Host& host, std::shared_ptr<const Syllabus> syllabus);

  // Takes up the present allowance. Where there are no bounds, pins come out of it.
  void Ration(size_t pinned);

  void Add(std::span<const Transition> transitions) override { estimator_->Add(transitions); }
  bool Work() override { return estimator_->Work(); }
  void Save(ArchiveWriter& archive) const override { estimator_->Save(archive); }
  bool Load(ArchiveReader& archive) override { return estimator_->Load(archive); }

  Estimator& estimator() { return *estimator_; }

 private:
  size_t Allowance() const;
  std::unique_ptr<Estimator> Make() const { return MakeEstimator(*syllabus_, allowance_); }

  const Host& host_;
  const std::shared_ptr<const Syllabus> syllabus_;
  size_t pinned_ = 0;
  size_t allowance_;
  std::unique_ptr<Estimator> estimator_;
};

}  // namespace qbound
