#include "server/store/log/rows.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/store/inputs.h"
#include "server/store/limits.h"

namespace qbound {
namespace {

// A duration this close to the period is the period, computed another way or in float32.
constexpr double kSamePeriod = 0x1p-23;
constexpr Interval kPeriodsAStep{1e-6, 1e6};

// State, action, reward, next state, duration.
using Row = std::array<double, kMaxAxes + kMaxStateAxes + 2>;

size_t RowBytes(const Space& space) { return (space.size() + space.states + 2) * sizeof(double); }

Row ReadRow(const storage::Batch& batch, int k, const Space& space) {
  Row row;
  std::memcpy(row.data(), batch.rows().data() + k * RowBytes(space), RowBytes(space));
  return row;
}

bool IsInexact(const storage::Batch& batch, uint32_t k) {
  return std::ranges::binary_search(batch.inexact(), k);
}

bool ListsItsOwnRowsInOrder(const storage::Batch& batch) {
  const auto& rows = batch.inexact();
  return std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end() &&
         (rows.empty() || *rows.rbegin() < batch.count());
}

absl::Status CheckTransition(const v1::Transition& step, const Space& space, const v1::Spec& spec) {
  const double period = spec.period();
  Point scratch;
  QB_RETURN_IF_ERROR(Encode("state", step.state(), space, StateAxes(space), scratch));
  QB_RETURN_IF_ERROR(Encode("action", step.action(), space, ActionAxes(space), scratch));
  if (!step.has_reward() && spec.reward().empty())
    return Invalid("reward", "is missing; send it, also when it is 0");
  QB_RETURN_IF_ERROR(CheckNumber("reward", step.reward()));
  QB_RETURN_IF_ERROR(Encode("next_state", step.next_state(), space, StateAxes(space), scratch));
  if (!step.has_duration()) return absl::OkStatus();
  if (period == 0) return Invalid("duration", "needs a period in the store's spec; add one");
  if (kPeriodsAStep.Contains(step.duration() / period)) return absl::OkStatus();
  return Invalid("duration",
                 absl::StrFormat("must be positive seconds, within a factor of a million of the "
                                 "period, not %g",
                                 step.duration()));
}

absl::Status CheckSender(const std::string& client_id, uint64_t sequence, bool empty) {
  if (client_id.size() > limits::kNameBytes) return Invalid("client_id", "is over 128 bytes");
  if (client_id.contains('\0')) return Invalid("client_id", "has a NUL byte");
  if (client_id.empty() && sequence > 0) return Invalid("client_id", "is needed with a sequence");
  if (!client_id.empty() && (sequence == 0 || sequence > uint64_t{1} << 62)) {
    return Invalid("sequence", "is needed with a client_id; number the batches from 1");
  }
  if (empty && sequence > 0) return Invalid("transitions", "a numbered batch needs at least one");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<storage::Batch> PackBatch(const Transitions& transitions,
                                         const std::string& client_id, uint64_t sequence,
                                         const Space& space, const v1::Spec& spec) {
  QB_RETURN_IF_ERROR(CheckSender(client_id, sequence, transitions.empty()));
  QB_RETURN_IF_ERROR(CheckCount("transitions", transitions.size()));
  storage::Batch batch;
  std::string& rows = *batch.mutable_rows();
  rows.reserve(transitions.size() * RowBytes(space));
  for (int k = 0; k < transitions.size(); ++k) {
    const v1::Transition& step = transitions[k];
    if (const absl::Status checked = CheckTransition(step, space, spec); !checked.ok()) {
      return Within(Indexed("transitions", k), checked);
    }
    Row row;
    double* out = std::ranges::copy(step.state(), row.data()).out;
    out = std::ranges::copy(step.action(), out).out;
    *out++ = step.has_reward() ? step.reward() : NAN;
    out = std::ranges::copy(step.next_state(), out).out;
    *out = std::copysign(step.duration(), step.terminated() ? -1 : 1);
    rows.append(reinterpret_cast<const char*>(row.data()), RowBytes(space));
    if (step.inexact()) batch.add_inexact(k);
  }
  batch.set_count(transitions.size());
  batch.set_client_id(client_id);
  batch.set_sequence(sequence);
  batch.set_stored(absl::ToUnixMicros(absl::Now()));
  batch.set_period(spec.period());
  return batch;
}

bool IsWellFormed(const storage::Batch& batch, const Space& space) {
  return batch.count() > 0 && batch.count() <= limits::kBatch &&
         batch.rows().size() == batch.count() * RowBytes(space) && ListsItsOwnRowsInOrder(batch) &&
         CheckSender(batch.client_id(), batch.sequence(), false).ok();
}

bool IsWellFormedStub(const storage::Batch& stub) {
  // Provers keep a position in a double.
  const uint64_t farthest = stub.client_id().empty() ? uint64_t{1} << 52 : 0;
  return storage::IsStub(stub) && stub.rows().empty() && stub.first() <= farthest &&
         CheckSender(stub.client_id(), stub.sequence(), false).ok();
}

v1::Transition UnpackRow(const storage::Batch& batch, int k, const Space& space) {
  const Row row = ReadRow(batch, k, space);
  const double* reward = row.data() + space.size();
  const double duration = reward[1 + space.states];
  v1::Transition step;
  step.mutable_state()->Add(row.data(), row.data() + space.states);
  step.mutable_action()->Add(row.data() + space.states, reward);
  if (!std::isnan(*reward)) step.set_reward(*reward);
  step.mutable_next_state()->Add(reward + 1, reward + 1 + space.states);
  step.set_terminated(std::signbit(duration));
  step.set_inexact(IsInexact(batch, k));
  if (duration != 0) step.set_duration(std::abs(duration));
  return step;
}

std::optional<Transition> EncodeRow(const storage::Batch& batch, int k, const Space& space,
                                    double period) {
  const Row row = ReadRow(batch, k, space);
  const double* reward = row.data() + space.size();
  const double duration = reward[1 + space.states];
  Transition step{.reward = *reward,
                  .terminated = std::signbit(duration),
                  .inexact = IsInexact(batch, k),
                  .position = batch.first() + k};
  double sum = 0;  // NaN if any coordinate is
  for (int i = 0; i < space.size(); ++i) sum += step.from[i] = Coordinate(space, i, row[i]);
  for (int i = 0; i < space.states; ++i) sum += step.to[i] = Coordinate(space, i, reward[1 + i]);
  // A step without a duration took the period of its day.
  const double seconds = duration != 0 ? std::abs(duration) : batch.period();
  const double nominal = period != 0 ? period : batch.period();
  if (seconds != 0 && !(std::abs(seconds / nominal - 1) <= kSamePeriod))
    step.periods = seconds / nominal;
  if (std::isnan(sum) || !kPeriodsAStep.Contains(step.periods)) return std::nullopt;
  return step;
}

}  // namespace qbound
