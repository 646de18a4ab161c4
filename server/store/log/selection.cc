#include "server/store/log/selection.h"

#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_format.h"
#include "server/store/inputs.h"
#include "server/store/limits.h"

namespace qbound {
namespace {

using google::protobuf::util::TimeUtil;

constexpr uint64_t kRowsAReply = 5000;

// Is given each selected batch, with the positions [begin, end) that are selected in it.
using Visitor = std::function<absl::Status(const storage::Batch&, uint64_t begin, uint64_t end)>;

absl::Status VisitSelected(Store& store, const v1::Selection& selection, const Visitor& visit) {
  uint64_t begin = 0;
  uint64_t end = store.log()->size();
  if (selection.has_positions()) {
    if (selection.positions().first() > selection.positions().last()) {
      return Invalid("selection.positions", "first must not exceed last");
    }
    begin = selection.positions().first();
    if (selection.positions().last() < end) end = selection.positions().last() + 1;
  }
  return store.Noticing(store.log()->Scan(begin, end, [&](const storage::Batch& batch) {
    const auto stored = TimeUtil::MicrosecondsToTimestamp(batch.stored());
    if ((selection.has_since() && stored < selection.since()) ||
        (selection.has_until() && stored >= selection.until()) ||
        (selection.has_client_id() && batch.client_id() != selection.client_id())) {
      return absl::OkStatus();
    }
    return visit(batch, std::max(begin, batch.first()),
                 std::min(end, batch.first() + batch.count()));
  }));
}

absl::Status Reselect(Store& store, const v1::Selection& selection, bool exclude) {
  PositionSet selected;
  QB_RETURN_IF_ERROR(
      VisitSelected(store, selection, [&](const storage::Batch&, uint64_t begin, uint64_t end) {
        selected.Append(begin, end);
        return absl::OkStatus();
      }));
  // What was learned from dropped transitions can still be unlearned. Only their positions are
  // known.
  const uint64_t dropped = store.log()->dropped();
  if (!selection.has_since() && !selection.has_until() && !selection.has_client_id() &&
      selection.positions().first() < dropped) {
    PositionSet gone;
    gone.Append(selection.positions().first(),
                selection.has_positions() ? std::min(selection.positions().last(), dropped - 1) + 1
                                          : dropped);
    selected = selected.With(gone);
  }
  if (exclude && selected.size() == 0) {
    return Invalid("selection", dropped > 0
                                    ? "matches no transition that the log still has; exclude "
                                      "dropped ones by positions alone"
                                    : "matches no transition; read the log to find the right ones");
  }
  return store.Revise([&](storage::Record& record) {
    const PositionSet before(record.exclusions());
    const PositionSet after = exclude ? before.With(selected) : before.Without(selected);
    if (after.runs() > limits::kExclusionRuns) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "selection: that leaves %d runs of exclusions, over the limit of %d; select by time",
          after.runs(), limits::kExclusionRuns));
    }
    *record.mutable_exclusions() = after.ToRuns();
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status ReadSelection(Store& store, const v1::Selection& selection,
                           const std::function<bool(const v1::ReadTransitionsResponse&)>& write) {
  const std::shared_ptr<const Syllabus> syllabus = store.view()->syllabus;
  return VisitSelected(store, selection, [&](const auto& batch, uint64_t begin, uint64_t end) {
    if (!IsWellFormed(batch, syllabus->space())) return absl::DataLossError("a batch is malformed");
    v1::ReadTransitionsResponse reply;
    reply.set_client_id(batch.client_id());
    reply.set_sequence(batch.sequence());
    *reply.mutable_stored() = TimeUtil::MicrosecondsToTimestamp(batch.stored());
    while (begin < end) {
      reply.set_first_position(begin);
      reply.clear_transitions();
      reply.clear_excluded();
      for (const uint64_t until = std::min(end, begin + kRowsAReply); begin < until; ++begin) {
        if (syllabus->excluded.Contains(begin)) reply.add_excluded(begin);
        *reply.add_transitions() =
            UnpackRow(batch, static_cast<int>(begin - batch.first()), syllabus->space());
      }
      if (!write(reply)) return absl::CancelledError("the reader left");
    }
    return absl::OkStatus();
  });
}

absl::Status Exclude(Store& store, const v1::Selection& selection) {
  if (selection.ByteSizeLong() == 0) {
    return Invalid("selection", "needs positions, since, until or client_id");
  }
  return Reselect(store, selection, true);
}

absl::Status Include(Store& store, const v1::Selection& selection) {
  return Reselect(store, selection, false);
}

}  // namespace qbound
