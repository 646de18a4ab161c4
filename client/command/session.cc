#include "client/command/session.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/text.h"

namespace qbound::command {

void Must(const absl::Status& status) {
  if (status.ok()) return;
  std::string message = status.ToString();
  if (absl::IsUnavailable(status)) {
    message += "\nIs qbound-server running? Check --server and --tls-ca, or pass --wait.";
  }
  throw std::runtime_error(message);
}

Session::Session(CLI::App& app) {
  const auto add = [&](const char* flag, std::string& value, const char* variable,
                       const char* help) {
    return app.add_option(flag, value, help)->envname(variable)->type_name("FILE");
  };
  add("--server", options_.address, "QBOUND_SERVER", "The server")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  add("--tls-ca", options_.tls_ca, "QBOUND_CLIENT_TLS_CA", "Use TLS, and trust this certificate");
  add("--tls-cert", options_.tls_cert, "QBOUND_CLIENT_TLS_CERT", "This client's certificate");
  add("--tls-key", options_.tls_key, "QBOUND_CLIENT_TLS_KEY", "Its private key");
  add("--tls-name", options_.tls_name, "QBOUND_CLIENT_TLS_NAME",
      "The name in the server's certificate, if not HOST")
      ->type_name("NAME");
  add("--token-file", options_.token_file, "QBOUND_CLIENT_TOKEN_FILE", "Holds a bearer token");
  app.add_option("--shard", options_.shard, "In a fleet: ask this shard alone")->type_name("N");
  app.add_option("--timeout", timeout_seconds_,
                 "A call's deadline. Default 30, or 3600 for settling and copying")
      ->type_name("SECONDS")
      ->check(FromTo(0.001, 1e8));
  app.add_flag("--wait", options_.wait_for_server, "Wait for a server that is down or restarts");
  app.add_flag("--json", json_, "Print each reply as a line of JSON");
}

const client::Client& Session::client() {
  if (client_) return *client_;
  if (timeout_seconds_) {
    options_.timeout = options_.long_timeout =
        std::chrono::round<client::Duration>(std::chrono::duration<double>(*timeout_seconds_));
  }
  return client_.emplace(Must(client::Client::Connect(options_)));
}

v1::Store Session::GetStore(const std::string& name) {
  v1::GetStoreRequest request;
  request.set_store(name);
  return Must(client().GetStore(request)).store();
}

void Session::Print(const google::protobuf::Message& message, const std::string& text) const {
  std::cout << (json_ ? JsonLine(message) : text);
}

CLI::App& AddCommand(CLI::App& parent, const std::string& name, const std::string& summary,
                     std::initializer_list<const char*> examples) {
  std::string footer = "Examples:\n";
  for (const char* example : examples) absl::StrAppend(&footer, "  ", example, "\n");
  footer += "\nSee qbound --help for --server, --json and the other flags of all commands.";
  return *parent.add_subcommand(name, summary)->footer(footer);
}

}  // namespace qbound::command
