#include "server/store/versions/versions.h"

#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_format.h"
#include "server/store/events.h"
#include "server/store/inputs.h"
#include "server/store/limits.h"
#include "server/store/queries/answers.h"

namespace qbound {
namespace {

v1::Version DescribePin(const Pin& pin, const View& latest) {
  v1::Version out;
  out.set_id(pin.header().version());
  out.set_name(pin.name());
  out.set_latest(!out.id().empty() && out.id() == latest.version);
  *out.mutable_pinned() =
      google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(pin.header().created());
  out.set_transitions(pin.header().transitions());
  out.set_memory_bytes(pin.bytes());
  if (!pin.view().ok()) {
    out.set_problem(std::string(pin.view().status().message()));
    return out;
  }
  const View& view = **pin.view();
  out.set_guarantee(GuaranteeOf(view, latest));
  out.set_spec_changed(view.syllabus->spec.SerializeAsString() !=
                       latest.syllabus->spec.SerializeAsString());
  return out;
}

// Empty if there is none.
v1::Version FirstVersion(const Store& store, const std::function<bool(const v1::Version&)>& fits) {
  const std::vector<v1::Version> versions = ListVersions(store);
  const auto found = std::ranges::find_if(versions, fits);
  return found == versions.end() ? v1::Version() : *found;
}

absl::Status CheckRoomFor(const Pin& pin, const Roster& roster, const Store& store) {
  const v1::Store status = store.Describe(false);
  const uint64_t budget = status.memory_budget_bytes();
  const Host& host = store.host();
  if (std::ssize(roster.pins) >= limits::kPins) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("store: it has %d pins, the limit; unpin one", limits::kPins));
  }
  if (roster.bytes() + pin.bytes() > budget / 2 || status.memory_bytes() + pin.bytes() > budget) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "store: its memory budget has no room for a pin of %d bytes; unpin another, or raise "
        "memory_budget_mib",
        pin.bytes()));
  }
  if (host.prover_bytes + host.estimator_bytes > host.options.server_memory) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "store: the server's memory budget has no room for a pin of %d bytes; unpin another, or "
        "raise that budget",
        pin.bytes()));
  }
  return absl::OkStatus();
}

// Gives the name of the latest version's pin, which it makes unless there is one.
absl::StatusOr<std::string> PinLatest(Store& store, std::string name, const std::string& expected,
                                      Roster& roster, std::vector<StoredPin>& fresh) {
  QB_ASSIGN_OR_RETURN(Memory memory, Freeze(*store.study(), *store.log()));
  const std::string id = memory.header.version();
  if (!expected.empty() && expected != kLatest && expected != id) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "version: the latest is now %s, and earlier ones are gone unless pinned; pin first, and "
        "then judge the pin",
        id));
  }
  if (const Pin* same = roster.Find(id)) {
    if (name.empty() || name == same->name()) return same->name();
    return absl::AlreadyExistsError(absl::StrFormat(
        "name: the latest version is pinned already, as '%s'; use that name", same->name()));
  }
  if (name.empty()) name = id;
  if (roster.Find(name) != nullptr) {
    return absl::AlreadyExistsError(
        absl::StrFormat("name: pin '%s' exists; unpin it, or choose another name", name));
  }
  const auto pin = std::make_shared<Pin>(store.host(), name, memory);
  QB_RETURN_IF_ERROR(pin->view().status());
  QB_RETURN_IF_ERROR(CheckRoomFor(*pin, roster, store));
  roster.pins.push_back(pin);
  fresh.emplace_back(name, std::move(memory));
  return name;
}

// An empty name is the latest version. Rolling back never leads there.
void MakeLive(const std::string& name, std::vector<std::string>& promoted) {
  std::erase(promoted, "");
  if (promoted.empty() || promoted.back() != name) promoted.push_back(name);
  if (std::ssize(promoted) > limits::kPromotions) promoted.erase(promoted.begin());
}

absl::StatusOr<v1::Version> ChangePins(Store& store, const char* event,
                                       const PinKeeper::Change& change) {
  QB_RETURN_IF_ERROR(store.pins().Apply(change));
  v1::Version live = FirstVersion(store, &v1::Version::live);
  LogEvent(Severity::kInfo, event,
           {{"store", store.name()}, {"live", live.id()}, {"pin", live.name()}});
  return live;
}

}  // namespace

absl::Status GetPolicy(const Store& store, const v1::GetPolicyRequest& request,
                       v1::GetPolicyResponse& reply) {
  QB_ASSIGN_OR_RETURN(const Served served, Serve(store, request.version()));
  if (served.view->version.empty()) return NothingLearned();
  reply.set_version(served.view->version);
  *reply.mutable_spec() = served.view->syllabus->spec;
  if (request.held_version() == reply.version()) return absl::OkStatus();
  std::shared_ptr<const Estimate> estimate = served.view->estimate;
  if (request.max_bytes() > 0 && estimate->image().size() > request.max_bytes()) {
    estimate = estimate->Shrink(request.max_bytes());
  }
  if (!estimate)
    return Invalid("max_bytes", "is too little for even the coarsest policy; raise it");
  reply.set_image(estimate->image().data(), estimate->image().size());
  return absl::OkStatus();
}

std::vector<v1::Version> ListVersions(const Store& store) {
  const std::shared_ptr<const View> latest = store.view();
  const std::shared_ptr<const Roster> roster = store.pins().roster();
  std::vector<v1::Version> versions;
  for (const auto& pin : roster->pins) {
    versions.emplace_back(DescribePin(*pin, *latest)).set_live(roster->live() == pin.get());
  }
  const bool pinned = std::ranges::any_of(versions, &v1::Version::latest);
  if (latest->version.empty() || (pinned && roster->live() != nullptr)) return versions;
  v1::Version& out = versions.emplace_back();
  out.set_id(latest->version);
  out.set_live(roster->live() == nullptr);
  out.set_latest(true);
  out.set_transitions(store.log()->size());
  out.set_guarantee(latest->guarantee());
  return versions;
}

absl::StatusOr<v1::Version> PinVersion(Store& store, const v1::PinVersionRequest& request) {
  if (!request.name().empty()) QB_RETURN_IF_ERROR(CheckName("name", request.name()));
  if (request.name() == kLatest) return Invalid("name", "must not be 'latest'; choose another");
  std::string name;
  const auto pin = [&](Roster& roster, std::vector<StoredPin>& fresh) {
    QB_ASSIGN_OR_RETURN(name, PinLatest(store, request.name(), request.version(), roster, fresh));
    if (roster.live() == nullptr) MakeLive(name, roster.promoted);
    return absl::OkStatus();
  };
  QB_RETURN_IF_ERROR(ChangePins(store, "version pinned", pin).status());
  return FirstVersion(store, [&](const v1::Version& it) { return it.name() == name; });
}

absl::StatusOr<v1::Version> PromoteVersion(Store& store, const std::string& version) {
  if (version.empty()) return Invalid("version", "is needed: a pin's name or id, or 'latest'");
  return ChangePins(store, "version promoted", [&](Roster& roster, std::vector<StoredPin>& fresh) {
    QB_RETURN_IF_ERROR(Serve(store, version).status());
    const Pin* pin = roster.Find(version);
    QB_ASSIGN_OR_RETURN(const std::string name, pin != nullptr
                                                    ? pin->name()
                                                    : PinLatest(store, "", version, roster, fresh));
    QB_RETURN_IF_ERROR(roster.Find(name)->view().status());
    MakeLive(name, roster.promoted);
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Version> RollBackVersion(Store& store) {
  return ChangePins(store, "version rolled back", [](Roster& roster, std::vector<StoredPin>&) {
    if (roster.promoted.size() < 2) {
      return absl::FailedPreconditionError(
          "store: none of its pins was live before; list its versions, and promote one");
    }
    roster.promoted.pop_back();
    return roster.live()->view().status();
  });
}

absl::StatusOr<v1::Version> UnpinVersion(Store& store, const std::string& version) {
  if (!version.empty()) QB_RETURN_IF_ERROR(CheckName("version", version));
  return ChangePins(store, "version unpinned", [&](Roster& roster, std::vector<StoredPin>&) {
    std::vector<std::string>& promoted = roster.promoted;
    if (version.empty()) {
      MakeLive("", promoted);
      return absl::OkStatus();
    }
    const Pin* pin = roster.Find(version);
    if (pin == nullptr) {
      return absl::NotFoundError(
          absl::StrFormat("version: '%s' is not pinned; list the store's versions", version));
    }
    if (pin == roster.live()) {
      return absl::FailedPreconditionError(
          "version: it is live; first promote another, or unpin the store to follow the latest");
    }
    std::erase(promoted, pin->name());
    promoted.erase(std::unique(promoted.begin(), promoted.end()), promoted.end());
    std::erase_if(roster.pins, [pin](const auto& it) { return it.get() == pin; });
    return absl::OkStatus();
  });
}

}  // namespace qbound
