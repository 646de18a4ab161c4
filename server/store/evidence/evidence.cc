#include "server/store/evidence/evidence.h"

#include <openssl/evp.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace qbound {
namespace {

class Sha256 {
 public:
  Sha256() { EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr); }

  Sha256& Add(const void* bytes, size_t size) {
    EVP_DigestUpdate(context_.get(), bytes, size);
    return *this;
  }

  std::string Hex() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
    return absl::BytesToHexString(std::string(digest.begin(), digest.end()));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

bool DeclaresNoise(const Declaration& declaration) {
  return declaration.reward_noise > 0 || std::ranges::any_of(declaration.space.axes, &Axis::noisy);
}

// V*(s_0) - (G + γ^T V*(s_T)) ≤ upper V(s_0) - G - γ^T lower V(s_T), with room for the rounding of
// each of the T steps.
double GapOf(const v1::Evidence::Episode& episode, const EpisodeEnds& ends, const Bounds& bounds,
             double discount) {
  const double best = bounds.V(ends.first).hi;
  const double weight = episode.terminated() ? 0 : std::pow(discount, episode.steps());
  const double rest = weight == 0 ? 0 : weight * bounds.V(ends.last).lo;
  const double size = std::abs(best) + std::abs(episode.discounted_return()) + std::abs(rest);
  return best - episode.discounted_return() - rest + 0x1p-40 * size * episode.steps();
}

// False, with no gaps, if the simulator did better than the bounds allow.
bool AddGaps(const View& latest, std::span<const EpisodeEnds> ends, v1::Evidence& evidence) {
  const Declaration& declaration = latest.syllabus->declaration;
  std::vector<double> gaps;
  for (int k = 0; k < evidence.episodes_size(); ++k) {
    gaps.push_back(GapOf(evidence.episodes(k), ends[k], *latest.bounds(), declaration.discount));
    if (gaps.back() < 0 && !DeclaresNoise(declaration)) return false;
  }
  double mean = 0;
  double largest = 0;
  for (int k = 0; k < evidence.episodes_size(); ++k) {
    const double gap = std::max(gaps[k], 0.0);
    if (std::isfinite(gap)) evidence.mutable_episodes(k)->set_optimality_gap(gap);
    mean += gap / evidence.episodes_size();
    largest = std::max(largest, gap);
  }
  if (std::isfinite(mean)) {
    evidence.set_mean_gap(mean);
    evidence.set_largest_gap(largest);
  }
  return true;
}

std::string AssumptionOfGaps(const View& latest) {
  return absl::StrFormat(
      "The gaps hold given the store's declared %s slopes, ranges and noise, and only if the "
      "simulator has the dynamics and the reward of the plant in its log. Data can refute that "
      "declaration, but not confirm it. A gap is in discounted return, and counts optimal play "
      "after the cut-off.",
      latest.syllabus->spec.has_plant_slopes() ? "plant" : "value");
}

}  // namespace

void AddCertificates(const View& version, const View& latest, std::span<const EpisodeEnds> ends,
                     v1::Evidence& evidence) {
  evidence.add_assumptions("All of this was seen on the simulator. The real plant may differ.");
  evidence.add_assumptions(
      "The bounds on chances hold for independent episodes of this length, from the simulator's "
      "starts, and for a controller that was not chosen by these seeds. Each holds by itself.");
  evidence.add_assumptions(
      "Limits were checked on the measurements, once a step. No baseline or rate limit was in the "
      "loop, and no reply was lost.");
  const bool same = version.claims == latest.claims;
  evidence.set_guarantee(same ? latest.guarantee() : v1::GUARANTEE_NONE);
  const char* no_gaps = !same ? "the store's declaration has changed since this version"
                        : latest.refutation ? "the store's declaration is refuted"
                                            : "the store is not certified";
  if (evidence.guarantee() == v1::GUARANTEE_CERTIFIED) {
    if (AddGaps(latest, ends, evidence)) return evidence.add_assumptions(AssumptionOfGaps(latest));
    no_gaps =
        "an episode beat the store's upper bound, so the simulator is not the plant of its log, or "
        "its declaration is false";
  }
  evidence.add_assumptions(absl::StrFormat("Nothing is said of optimality: %s.", no_gaps));
}

absl::Status AddHashes(Store& store, const View& version, uint64_t transitions,
                       const Cancelled& cancelled, v1::Evidence& evidence) {
  if (evidence.trial().controller().empty()) {
    const std::span<const uint8_t> image = version.estimate->image();
    evidence.set_policy_sha256(Sha256().Add(image.data(), image.size()).Hex());
  }
  Sha256 log;
  const auto add = [&](const storage::Batch& batch) {
    if (storage::IsStub(batch)) evidence.set_log_begin(evidence.log_begin() + batch.first());
    log.Add(batch.rows().data(), batch.rows().size());
    return GoOnUnless(cancelled);
  };
  const absl::StatusOr<uint64_t> end = store.log()->Copy(add, transitions);
  QB_RETURN_IF_ERROR(store.Noticing(end.status()));
  evidence.set_log_end(*end);
  if (*end == 0 || evidence.log_begin() < *end) evidence.set_log_sha256(log.Hex());
  return absl::OkStatus();
}

}  // namespace qbound
