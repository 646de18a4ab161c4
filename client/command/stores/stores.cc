// The subcommands of StoreService.
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "client/command/session.h"
#include "client/command/stores/spec_flags.h"
#include "client/command/stores/status.h"
#include "client/command/terminal/progress.h"
#include "client/command/terminal/text.h"
#include "server/store/labels.h"

namespace qbound::command {
namespace {

void AddCreate(CLI::App& app, Session& session) {
  StoreCommand<v1::CreateStoreRequest> command(
      app, "create", "Create a store",
      {"qbound create rig --state angle=-3.1416:3.1416:periodic --state rate \\",
       "    --action volts=-5:5 --discount 0.99",
       "qbound create line --state x=-1:1 --action a=-1:1 --discount 0.8 \\",
       "    --slopes 5,0.5 --value-range -5:2", "qbound create rig --spec rig.json"});
  const auto spec = std::make_shared<SpecFlags>(command.flags);
  command.OnRun([&session, spec](auto& request) {
    if (spec->empty()) throw CLI::RequiredError("--spec, or --state, --action and --discount,");
    *request.mutable_spec() = spec->ApplyTo({});
    const auto response = Must(session.client().CreateStore(request));
    session.Print(response, Describe(response.store()));
  });
}

void AddList(CLI::App& app, Session& session) {
  AddCommand(app, "list", "List the stores", {"qbound list"}).callback([&session] {
    const auto response = Must(session.client().ListStores({}));
    Table table({"STORE", "STATE", "GUARANTEE", "TRANSITIONS", "LEARNED", "MEMORY", "PROBLEMS"});
    for (const v1::Store& store : response.stores()) {
      table.Add({store.name(), EnumWord(v1::Store::State_Name(store.state())),
                 EnumWord(v1::Guarantee_Name(store.guarantee())), absl::StrCat(store.transitions()),
                 absl::StrCat(store.learned()), Bytes(store.memory_bytes()),
                 absl::StrCat(store.problems_size())});
    }
    session.Print(response, table.Text());
  });
}

void AddStatus(CLI::App& app, Session& session) {
  StoreCommand<v1::GetStoreRequest> command(
      app, "status", "Show a store and, if it is refuted, why", {"qbound status rig"});
  command.flags.alias("get");
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().GetStore(request));
    session.Print(response, Describe(response.store()));
  });
}

void AddSpec(CLI::App& app, Session& session) {
  StoreCommand<v1::GetStoreRequest> command(app, "spec",
                                            "Print a store's spec, as create and update read it",
                                            {"qbound spec rig > rig.json"});
  command.OnRun([&session](auto& request) {
    const v1::Spec spec = session.GetStore(request.store()).spec();
    session.Print(spec, JsonDocument(spec));
  });
}

// What the new status does not show of an update.
std::string UpdateNotes(const v1::Spec& before, const v1::Store& store) {
  std::string notes;
  if (store.dropped() > 0 && WithoutLabels(before).SerializeAsString() !=
                                 WithoutLabels(store.spec()).SerializeAsString()) {
    notes += absl::Substitute(
        "\nRetention has dropped $0 transitions, so the store relearns from the $1 that are "
        "left.\n",
        store.dropped(), store.transitions() - store.dropped());
  }
  if (store.live_pin().empty()) return notes;
  return notes + absl::Substitute(
                     "\nThe live pin '$0' is unchanged: it still answers, by the ranges, envelope "
                     "and reward\n"
                     "that it was pinned with. To put the spec above in force:\n"
                     "  qbound promote $1 latest\n",
                     store.live_pin(), store.name());
}

void AddUpdate(CLI::App& app, Session& session) {
  StoreCommand<v1::UpdateStoreRequest> command(
      app, "update", "Change a store's spec, and learn again from its log",
      {"qbound update line --slopes 5,0.5", "qbound update rig --spec rig.json"});
  const auto spec = std::make_shared<SpecFlags>(command.flags);
  const CLI::Option* no_wait =
      command.flags.add_flag("--no-wait")->description("Do not await the rebuild");
  command.OnRun([&session, spec, no_wait](auto& request) {
    if (spec->empty()) throw CLI::RequiredError("A flag that changes the spec");
    const v1::Spec before = session.GetStore(request.store()).spec();
    *request.mutable_spec() = spec->ApplyTo(before);
    auto response = Must(session.client().UpdateStore(request));
    if (!*no_wait) *response.mutable_store() = SettleWithProgress(session, request.store());
    session.Print(response, Describe(response.store()) + UpdateNotes(before, response.store()));
  });
}

void AddDelete(CLI::App& app, Session& session) {
  StoreCommand<v1::DeleteStoreRequest> command(
      app, "delete", "Delete a store, its log and its snapshots, for good", {"qbound delete rig"});
  command.OnRun([&session](auto& request) {
    session.Print(Must(session.client().DeleteStore(request)),
                  "Deleted " + request.store() + ".\n");
  });
}

}  // namespace

void AddStoreCommands(CLI::App& app, Session& session) {
  app.group("Stores");
  for (const auto add : {AddCreate, AddList, AddStatus, AddSpec, AddUpdate, AddDelete}) {
    add(app, session);
  }
}

}  // namespace qbound::command
