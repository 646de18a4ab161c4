// What all subcommands share. They fail by throwing std::runtime_error, which main prints.
#pragma once

#include <google/protobuf/message.h>

#include <CLI/App.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/client.h"

namespace qbound::command {

void Must(const absl::Status& status);

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// The global flags, and the connection that they describe.
class Session {
 public:
  explicit Session(CLI::App& app);

  const client::Client& client();
  client::Duration timeout() { return client().connection().options().timeout; }
  v1::Store GetStore(const std::string& name);

  bool json() const { return json_; }
  // With --json the message, on one line. Otherwise the text.
  void Print(const google::protobuf::Message& message, const std::string& text) const;

 private:
  client::Options options_ = {.wait_for_server = false};
  std::optional<double> timeout_seconds_;
  bool json_ = false;
  std::optional<client::Client> client_;
};

// A subcommand. Its examples end its --help.
CLI::App& AddCommand(CLI::App& parent, const std::string& name, const std::string& summary,
                     std::initializer_list<const char*> examples);

// A subcommand whose first argument is a store, which goes into a request that lives as long as it.
template <typename Request>
struct StoreCommand {
  StoreCommand(CLI::App& parent, const std::string& name, const std::string& summary,
               std::initializer_list<const char*> examples)
      : flags(AddCommand(parent, name, summary, examples)) {
    flags.add_option("store", *request->mutable_store(), "The store's name")->required();
  }

  void OnRun(std::function<void(Request&)> run) {
    flags.callback([request = request, run = std::move(run)] { run(*request); });
  }

  CLI::App& flags;
  std::shared_ptr<Request> request = std::make_shared<Request>();
};

void AddStoreCommands(CLI::App& app, Session& session);
void AddLearningCommands(CLI::App& app, Session& session);
void AddPolicyCommands(CLI::App& app, Session& session);
void AddLogCommands(CLI::App& app, Session& session);
void AddBackupCommands(CLI::App& app, Session& session);
void AddPlantCommand(CLI::App& app, Session& session);
void AddCsvCommands(CLI::App& app, Session& session);
void AddExportPolicyCommand(CLI::App& app, Session& session);
void AddVersionCommands(CLI::App& app, Session& session);
void AddVerifyCommand(CLI::App& app, Session& session);
void AddShardCommands(CLI::App& app, Session& session);
void AddCompletionCommand(CLI::App& app, Session& session);

}  // namespace qbound::command
