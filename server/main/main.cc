#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <iostream>

#include "server/main/flags.h"
#include "server/main/ready_flag.h"
#include "server/rpc/new_credentials.h"
#include "server/rpc/rpc_server.h"
#include "server/store/events.h"
#include "server/web/http_server.h"

namespace qbound {
namespace {

// After this the server exits without the snapshots that are left. Its logs have everything.
constexpr std::chrono::seconds kLongestStop{9};

// Returns the signals that stop the server, blocked in all threads to come.
sigset_t PrepareProcess() {
  umask(S_IRWXG | S_IRWXO);
  // A closed connection or a file at its size limit is an error to report, not a reason to die.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  // Each store holds five files open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  gpr_set_log_function([](gpr_log_func_args* entry) {
    // Its traces, which the environment can turn on, show headers and so tokens.
    if (entry->severity != GPR_LOG_SEVERITY_ERROR) return;
    LogEvent(Severity::kWarning, "grpc", {{"message", entry->message}});
  });
  // It would write a line of its own for each request with bad UTF-8.
  google::protobuf::SetLogHandler(nullptr);
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  return stop;
}

absl::StatusOr<Endpoint> SafeEndpoint(const char* flag, const std::string& text,
                                      const Credentials& credentials, bool insecure) {
  QB_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Parse(flag, text));
  if ((credentials.encrypts() && credentials.authenticates()) || endpoint.IsLoopback())
    return endpoint;
  if (insecure) {
    LogEvent(Severity::kWarning, "open to the network", {{"address", text}});
    return endpoint;
  }
  return absl::FailedPreconditionError(
      std::string(flag) + ": " + text +
      " is beyond loopback, which needs TLS and either tokens or client certificates. Add "
      "--credentials DIR to have them made, or --insecure to let in anyone who can reach the port");
}

void Stop(Calls& calls, RpcServer& rpc, Registry& registry) {
  LogEvent(Severity::kInfo, "stopping");
  calls.Drain();
  std::thread([] {
    std::this_thread::sleep_for(kLongestStop);
    LogEvent(Severity::kWarning, "stopped at the deadline");
    std::_Exit(0);
  }).detach();
  // A long call must not use up the time for snapshots, so the two go side by side.
  const std::jthread ending_calls([&] { rpc.Stop(); });
  registry.Shutdown();
}

absl::Status Serve(const Flags& flags) {
  const sigset_t stop_signals = PrepareProcess();
  CredentialFiles files = flags.credentials;
  if (!flags.credentials_dir.empty()) {
    QB_ASSIGN_OR_RETURN(files, ProvideCredentials(flags.credentials_dir, flags.tls_names));
    files.client_ca = flags.credentials.client_ca;
  }
  if (flags.make_credentials) return absl::OkStatus();
  QB_ASSIGN_OR_RETURN(const Credentials credentials, Credentials::Load(files));
  QB_ASSIGN_OR_RETURN(Endpoint listen,
                      SafeEndpoint("--listen", flags.listen, credentials, flags.insecure));
  std::optional<Endpoint> web;
  if (!flags.http.empty()) {
    QB_ASSIGN_OR_RETURN(web, SafeEndpoint("--http", flags.http, credentials, flags.insecure));
  }
  HostOptions host = flags.host;
  if (host.proxy_ca.empty()) host.proxy_ca = files.certificate;
  QB_ASSIGN_OR_RETURN(const auto registry, Registry::Open(flags.data_dir, host));
  Calls calls(*registry, credentials, flags.calls);

  std::unique_ptr<HttpServer> http;
  if (web) {
    QB_ASSIGN_OR_RETURN(http, HttpServer::Start(*web, *registry, calls, files, credentials));
    web->port = http->port();
    LogEvent(Severity::kInfo, "serving http", {{"address", web->ToString()}});
  }
  QB_ASSIGN_OR_RETURN(const auto rpc,
                      RpcServer::Start(listen.ToString(), calls, credentials, flags.calls));
  listen.port = rpc->port();
  calls.Open();
  LogEvent(Severity::kInfo, "serving",
           {{"address", listen.ToString()},
            {"data_dir", registry->host().directory->path().string()},
            {"stores", registry->List().size()},
            {"version", QBOUND_VERSION}});
  std::cout << "listening on " << listen.ToString() << '\n' << std::flush;

  ReadyFlag ready(flags.data_dir);
  constexpr timespec kTick{.tv_sec = 0, .tv_nsec = 250'000'000};
  do {
    ready.Set(calls.ready());
    calls.EndIdleStreams();
  } while (sigtimedwait(&stop_signals, nullptr, &kTick) < 0);
  ready.Set(false);
  Stop(calls, *rpc, *registry);
  LogEvent(Severity::kInfo, "stopped");
  return absl::OkStatus();
}

}  // namespace
}  // namespace qbound

int main(int argc, char** argv) try {
  const auto flags = qbound::ParseFlags(argc, argv);
  if (const int* code = std::get_if<int>(&flags)) return *code;
  const auto& given = std::get<qbound::Flags>(flags);
  if (given.probe) {
    const bool ready = qbound::ReadyFlag::IsSet(given.data_dir);
    std::cout << (ready ? "ready\n" : "not ready\n");
    return ready ? 0 : 1;
  }
  const absl::Status served = qbound::Serve(given);
  if (served.ok()) return 0;
  qbound::LogEvent(qbound::Severity::kError, "cannot start", {{"why", served.message()}});
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
