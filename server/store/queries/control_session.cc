#include "server/store/queries/control_session.h"

#include "server/store/inputs.h"
#include "server/store/queries/answers.h"

namespace qbound {

absl::Status ControlSession::Bind(std::string_view field, const std::string& store) {
  if (!store_) {
    auto found = registry_.Get(store, cancelled_);
    if (found.ok()) store_ = *found;
    return Within(field, found.status());
  }
  if (store == store_->name()) return store_->AwaitReady(cancelled_);
  return Within(field, Invalid("store", "must be the same throughout a stream; open another"));
}

absl::Status ControlSession::Report(const v1::SubmitRequest& submit) {
  if (client_id_.empty()) client_id_ = submit.client_id();
  if (client_id_.empty() || client_id_ != submit.client_id()) {
    return Invalid("client_id", "is required on a control stream, and the same throughout");
  }
  QB_ASSIGN_OR_RETURN(storage::Batch batch,
                      store_->Pack(submit.transitions(), client_id_, submit.sequence()));
  const std::shared_ptr<const Receipt> receipt = store_->journal().WriteSoon(std::move(batch));
  // While the disk hangs, one refusal stands for all that follow it.
  const auto refused = [](const Receipt& it) { return it.done && !it.status.ok(); };
  if (refused(*receipt)) dropping_ = receipt->status;
  if (refused(*receipt) && !pending_.empty() && refused(*pending_.back().second)) {
    return absl::OkStatus();
  }
  pending_.emplace_back(submit.sequence(), receipt);
  return absl::OkStatus();
}

absl::Status ControlSession::Collect() {
  for (; !pending_.empty() && pending_.front().second->done; pending_.pop_front()) {
    const absl::Status& status = pending_.front().second->status;
    if (status.ok()) {
      // The log takes no batch before its predecessor, so those are on disk too.
      durable_ = std::max(durable_, pending_.front().first);
      dropping_ = status;
    } else if (absl::IsResourceExhausted(status) || absl::IsUnavailable(status)) {
      dropping_ = status;
    } else if (dropping_.ok() || !absl::IsFailedPrecondition(status)) {
      return status;  // unless it is the gap that a dropped batch leaves
    }
  }
  return absl::OkStatus();
}

absl::Status ControlSession::Step(const v1::ControlRequest& request, v1::ControlResponse& reply) {
  if (request.has_submit()) {
    QB_RETURN_IF_ERROR(Bind("submit", request.submit().store()));
    QB_RETURN_IF_ERROR(Within("submit", Report(request.submit())));
  }
  if (request.has_act()) {
    QB_RETURN_IF_ERROR(Bind("act", request.act().store()));
    QB_RETURN_IF_ERROR(Within("act", Answer(*store_, request.act(), *reply.mutable_act())));
  } else if (store_) {
    store_->journal().Flush();
  }
  QB_RETURN_IF_ERROR(Collect());
  reply.set_durable_sequence(durable_);
  reply.set_storage_problem(std::string(dropping_.message()));
  return absl::OkStatus();
}

absl::Status ControlSession::Finish() {
  if (store_) store_->journal().Flush();
  QB_RETURN_IF_ERROR(Collect());
  return dropping_;
}

}  // namespace qbound
