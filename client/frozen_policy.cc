#include "client/frozen_policy.h"

#include "absl/strings/str_cat.h"
#include "server/frozen/image.h"

namespace qbound::client {

FrozenPolicy::FrozenPolicy(const v1::GetPolicyResponse& reply)
    : version_(reply.version()),
      spec_(reply.spec()),
      layout_(spec_),
      image_(reply.image().size() / sizeof(uint64_t)) {
  reply.image().copy(reinterpret_cast<char*>(image_.data()), image().size());
}

absl::StatusOr<std::shared_ptr<const FrozenPolicy>> FrozenPolicy::From(
    const v1::GetPolicyResponse& reply) {
  std::shared_ptr<FrozenPolicy> frozen(new FrozenPolicy(reply));
  if (QbLayoutIsSound(&frozen->layout()) &&
      QbOpen(frozen->image_.data(), frozen->image().size(), &frozen->policy_) &&
      QbFits(&frozen->policy_, &frozen->layout())) {
    return frozen;
  }
  return absl::InvalidArgumentError(
      "image: is damaged, or from another release of qbound than this client");
}

absl::StatusOr<Answer> FrozenPolicy::Act(const Question& question) const {
  return Decide(&policy_, layout(), question);
}

absl::Status CheckLength(const char* field, std::span<const double> numbers, size_t length) {
  if (numbers.size() == length) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, ": has ", numbers.size(), " numbers; give ", length));
}

absl::StatusOr<Answer> Decide(const QbPolicy* policy, const QbLayout& layout,
                              const Question& question) {
  absl::Status status;
  const auto take = [&](const char* field, std::span<const double> numbers, int length) {
    status.Update(CheckLength(field, numbers, length));
    return numbers.empty() ? nullptr : numbers.data();
  };
  const auto optional = [&](const char* field, std::span<const double> numbers) {
    return numbers.empty() ? nullptr : take(field, numbers, layout.actions);
  };
  const QbQuery query{.state = take("state", question.state, layout.states),
                      .parameters = take("parameters", question.parameters, layout.parameters),
                      .baseline = optional("baseline", question.baseline),
                      .max_deviation = optional("max_deviation", question.max_deviation),
                      .previous_action = optional("previous_action", question.previous_action),
                      .max_change = optional("max_change", question.max_change)};
  if (!status.ok()) return status;
  Answer answer{.axes = static_cast<size_t>(layout.actions)};
  const int notes = QbDecide(policy, &layout, &query, answer.numbers.data());
  if ((notes & kQbBadInput) != 0) return absl::InvalidArgumentError(QbProblem(notes));
  answer.unlearned = (notes & kQbUnlearned) != 0;
  answer.outside_envelope = (notes & kQbOutsideEnvelope) != 0;
  return answer;
}

}  // namespace qbound::client
