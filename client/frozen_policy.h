#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/layout.h"
#include "qbound/v1/version.pb.h"
#include "server/frozen/decision.h"

namespace qbound::client {

// The fields of an ActRequest that need no server. Only the state is required.
struct Question {
  std::span<const double> state;
  std::span<const double> parameters;
  std::span<const double> baseline;
  std::span<const double> max_deviation;
  std::span<const double> previous_action;
  std::span<const double> max_change;
};

struct Answer {
  std::span<const double> action() const { return {numbers.data(), axes}; }

  std::array<double, kQbMaxActions> numbers{};
  size_t axes = 0;
  // The state is far from all data, so the policy's choice is a guess.
  bool unlearned = false;
  bool outside_envelope = false;
};

// One version of a store's policy, in this process. It gives the server's actions under
// POLICY_ESTIMATE, bit for bit. Immutable, so any number of threads may use it.
class FrozenPolicy {
 public:
  // From a reply of GetPolicy, which may have been kept in a file.
  static absl::StatusOr<std::shared_ptr<const FrozenPolicy>> From(
      const v1::GetPolicyResponse& reply);

  // Takes no lock, and allocates only for an error, which is INVALID_ARGUMENT.
  absl::StatusOr<Answer> Act(const Question& question) const;

  const std::string& version() const { return version_; }
  const v1::Spec& spec() const { return spec_; }
  const QbPolicy& policy() const { return policy_; }
  const QbLayout& layout() const { return layout_.get(); }
  // As server/frozen/image.h describes it.
  std::span<const std::byte> image() const { return std::as_bytes(std::span(image_)); }

 private:
  explicit FrozenPolicy(const v1::GetPolicyResponse& reply);

  std::string version_;
  v1::Spec spec_;
  Layout layout_;
  std::vector<uint64_t> image_;
  QbPolicy policy_{};
};

// QbDecide, with the question's lengths checked.
absl::StatusOr<Answer> Decide(const QbPolicy* policy, const QbLayout& layout,
                              const Question& question);

// INVALID_ARGUMENT unless there are so many.
absl::Status CheckLength(const char* field, std::span<const double> numbers, size_t length);

}  // namespace qbound::client
