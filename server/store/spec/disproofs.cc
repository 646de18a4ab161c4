#include "server/store/spec/disproofs.h"

namespace qbound {
namespace {

constexpr int kDisproofsKept = 100;

}  // namespace

absl::Status InheritRefutations(const storage::Record& last, storage::Record& next) {
  auto& disproofs = *next.mutable_disproofs() = last.disproofs();
  if (last.has_refutation()) {
    QB_ASSIGN_OR_RETURN(const auto refuted, Syllabus::From(last));
    stored::v1::Disproof& disproof = *disproofs.Add();
    disproof.set_claims(refuted->Claims());
    *disproof.mutable_refutation() = last.refutation();
  }
  QB_ASSIGN_OR_RETURN(const auto syllabus, Syllabus::From(next));
  const auto same = std::ranges::find(disproofs, syllabus->Claims(), &stored::v1::Disproof::claims);
  if (same != disproofs.end()) {
    *next.mutable_refutation() = same->refutation();
    disproofs.erase(same);
  }
  disproofs.DeleteSubrange(0, std::max(0, disproofs.size() - kDisproofsKept));
  return absl::OkStatus();
}

}  // namespace qbound
