// The subcommands of SnapshotService and BackupService.
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/command/session.h"
#include "client/command/stores/spec_flags.h"
#include "client/command/stores/status.h"
#include "client/command/terminal/input.h"
#include "client/command/terminal/text.h"

namespace qbound::command {
namespace {

template <typename Snapshots>
std::string SnapshotTable(const Snapshots& snapshots) {
  Table table({"ID", "NAME", "CREATED", "TRANSITIONS", "SIZE"});
  for (const v1::Snapshot& snapshot : snapshots) {
    table.Add({absl::StrCat(snapshot.id()), snapshot.name().empty() ? "-" : snapshot.name(),
               TimeText(snapshot.created()), absl::StrCat(snapshot.transitions()),
               Bytes(snapshot.bytes())});
  }
  return table.Text();
}

void AddCreateSnapshot(CLI::App& app, Session& session) {
  StoreCommand<v1::CreateSnapshotRequest> command(app, "create", "Take a snapshot now",
                                                  {"qbound snapshot create rig before-tuning"});
  command.flags.add_option("name", *command.request->mutable_name(),
                           "With a name, it is kept until it is deleted");
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().CreateSnapshot(request));
    session.Print(response, SnapshotTable(std::vector{response.snapshot()}));
  });
}

void AddListSnapshots(CLI::App& app, Session& session) {
  StoreCommand<v1::ListSnapshotsRequest> command(app, "list", "List a store's snapshots",
                                                 {"qbound snapshot list rig"});
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().ListSnapshots(request));
    session.Print(response, SnapshotTable(response.snapshots()));
  });
}

void AddRestoreSnapshot(CLI::App& app, Session& session) {
  StoreCommand<v1::RestoreSnapshotRequest> command(
      app, "restore", "Make a new store from a snapshot",
      {"qbound snapshot restore rig before-tuning rig-old"});
  command.flags.add_option("snapshot", *command.request->mutable_snapshot(), "Its name or id")
      ->required();
  command.flags.add_option("new-store", *command.request->mutable_new_store(), "The new name")
      ->required();
  command.OnRun([&session](auto& request) {
    const auto response = Must(session.client().RestoreSnapshot(request));
    session.Print(response, Describe(response.store()));
  });
}

void AddDeleteSnapshot(CLI::App& app, Session& session) {
  StoreCommand<v1::DeleteSnapshotRequest> command(app, "delete", "Delete a snapshot",
                                                  {"qbound snapshot delete rig before-tuning"});
  command.flags.add_option("snapshot", *command.request->mutable_snapshot(), "Its name or id")
      ->required();
  command.OnRun([&session](auto& request) {
    session.Print(Must(session.client().DeleteSnapshot(request)),
                  "Deleted the snapshot " + request.snapshot() + ".\n");
  });
}

// An export that fails leaves no part of a file behind, and never replaces an older one.
void ExportToFile(Session& session, const std::string& store, const std::string& path) {
  const client::Client& client = session.client();
  if (std::filesystem::exists(path)) {
    throw std::runtime_error(path + " exists: remove it, or give another name");
  }
  std::ofstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot create the file " + path);
  const absl::Status status = client.ExportStore(store, file);
  if (!status.ok()) std::filesystem::remove(path);
  Must(status);
  session.Print(v1::ExportStoreResponse(),
                absl::StrCat("Wrote ", Bytes(file.tellp()), " to ", Printable(path), ".\n"));
}

void AddExportStore(CLI::App& app, Session& session) {
  StoreCommand<v1::ExportStoreRequest> command(
      app, "export-store", "Write a store's spec, exclusions and log to a file",
      {"qbound export-store rig rig.qbound",
       "qbound export-store rig - | qbound --server other:7340 import-store rig -"});
  const auto path = std::make_shared<std::string>();
  command.flags.add_option("file", *path, "A new file, or - for standard output")->required();
  command.OnRun([&session, path](auto& request) {
    if (*path == "-") return Must(session.client().ExportStore(request.store(), std::cout));
    ExportToFile(session, request.store(), *path);
  });
}

void AddImportStore(CLI::App& app, Session& session) {
  StoreCommand<v1::ImportStoreRequest> command(app, "import-store",
                                               "Make a new store from an exported one",
                                               {"qbound import-store rig-copy rig.qbound"});
  const auto path = std::make_shared<std::string>();
  command.flags.add_option("file", *path, "Or - for standard input")->required();
  command.OnRun([&session, path](auto& request) {
    const auto response =
        Must(session.client().ImportStore(request.store(), Input(*path).stream()));
    session.Print(response, Describe(response.store()));
  });
}

void AddBackup(CLI::App& app, Session& session) {
  CLI::App& command = AddCommand(app, "backup", "Copy all stores to a folder on the server",
                                 {"qbound backup 2027-01-31", "qbound backup monday --replace"});
  const auto request = std::make_shared<v1::BackupRequest>();
  command.add_option("name", *request->mutable_name(), "The folder's name")->required();
  const CLI::Option* replace =
      command.add_flag("--replace")
          ->description("An older backup of that name gives way, once this one is whole");
  command.callback([&session, request, replace] {
    request->set_replace(replace->count() > 0);
    const auto response = Must(session.client().Backup(*request));
    Table table({"path", response.path()});
    table.Add({"stores", absl::StrCat(response.stores())});
    table.Add({"transitions", absl::StrCat(response.transitions())});
    session.Print(response, table.Text());
    if (response.left_out().empty()) return;
    throw std::runtime_error("these stores are damaged, and not in the backup: " +
                             absl::StrJoin(response.left_out(), ", "));
  });
}

void AddSalvage(CLI::App& app, Session& session) {
  StoreCommand<v1::SalvageStoreRequest> command(
      app, "salvage", "Rebuild a damaged store from what is left of its log",
      {"qbound salvage rig", "qbound salvage rig --spec rig.json    if its spec is damaged too"});
  const auto spec = std::make_shared<SpecFlags>(command.flags);
  command.OnRun([&session, spec](auto& request) {
    if (!spec->empty()) *request.mutable_spec() = spec->ApplyTo({});
    const auto response = Must(session.client().SalvageStore(request));
    Table losses;
    for (const std::string& lost : response.lost()) losses.Add({"LOST", lost});
    session.Print(response, losses.Text() + Describe(response.store()));
  });
}

}  // namespace

void AddBackupCommands(CLI::App& app, Session& session) {
  app.group("Copies");
  CLI::App& snapshot =
      AddCommand(app, "snapshot", "Create, list, restore and delete snapshots",
                 {"qbound snapshot create rig before-tuning", "qbound snapshot restore --help"});
  snapshot.require_subcommand(1);
  for (const auto add :
       {AddCreateSnapshot, AddListSnapshots, AddRestoreSnapshot, AddDeleteSnapshot}) {
    add(snapshot, session);
  }
  for (const auto add : {AddExportStore, AddImportStore, AddBackup, AddSalvage}) add(app, session);
}

}  // namespace qbound::command
