#include "server/main/flags.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <fstream>

#include "server/main/config.h"

namespace qbound {
namespace {

// Three quarters of what the machine, or its container, has: requests and caches need room too.
size_t DefaultServerMemory() {
  size_t available = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (size_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
    available = std::min(available, limit);
  }
  return available / 4 * 3;
}

void AddSecurity(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Security");
  auto* folder = app.add_option("--credentials", flags.credentials_dir,
                                "Use the certificate and tokens in this folder, and make them on "
                                "the first start");
  app.add_option("--tls-name", flags.tls_names, "Further names or addresses for that certificate")
      ->delimiter(',');
  CredentialFiles& files = flags.credentials;
  app.add_option("--tls-cert", files.certificate, "The server's PEM certificate")->excludes(folder);
  app.add_option("--tls-key", files.key, "Its PEM key")->excludes(folder);
  app.add_option("--tls-client-ca", files.client_ca, "Admit only clients certified by this PEM");
  app.add_option("--token-file", files.tokens, "Lines of 'read-write TOKEN' or 'read-only TOKEN'")
      ->excludes(folder);
  app.add_flag("--insecure", flags.insecure, "Listen beyond loopback without TLS and credentials");
}

void AddFleet(CLI::App& app, HostOptions& host) {
  app.option_defaults()->group("Fleet");
  app.add_option("--shard", host.shard, "This server's number in a fleet, from 0")
      ->check(CLI::Range(0U, kMostShards - 1));
  app.add_option("--proxy", host.proxy, "HOST:PORT of the fleet's proxy");
  app.add_option("--proxy-ca", host.proxy_ca, "Trust the proxy by this PEM [the server's own]");
}

void AddLimits(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Limits");
  const auto count = [&](const char* name, auto& value, const char* help) {
    app.add_option(name, value, help)->check(CLI::Range(1, 1'000'000'000))->capture_default_str();
  };
  const auto mebibytes = [&](const char* name, size_t& bytes, const char* help) {
    app.add_option_function<size_t>(
           name, [&bytes](size_t mib) { bytes = mib << 20; }, help)
        ->check(CLI::Range(4, 1 << 24))
        ->default_str(std::to_string(bytes >> 20));
  };
  const auto seconds = [&](const char* name, Clock::duration& time, const char* help) {
    using Seconds = std::chrono::duration<double>;
    const auto set = [&time](double s) { time = duration_cast<Clock::duration>(Seconds(s)); };
    app.add_option_function<double>(name, set, help)
        ->check(CLI::Range(0.01, 1e8))
        ->default_str(std::to_string(duration_cast<std::chrono::seconds>(time).count()));
  };
  count("--learner-threads", flags.host.learner_threads, "Threads that all stores learn on");
  count("--max-stores", flags.host.max_stores, "Stores");
  count("--max-streams", flags.calls.max_streams, "Open streams");
  count("--max-clients", flags.host.max_clients, "Client ids that a store remembers");
  mebibytes("--store-memory-mib", flags.host.store_memory,
            "A store's budget, unless its spec has one");
  mebibytes("--memory-mib", flags.host.server_memory, "The budget of all stores together");
  seconds("--snapshot-seconds", flags.host.snapshot_interval,
          "Between snapshots of a changed store");
  seconds("--stream-idle-seconds", flags.calls.stream_idle, "End a stream after this silence");
}

// Not left to the parser: a container's health check has the server's variables without its flags.
void CheckPairs(const CLI::App& app) {
  for (const auto& [given, needed] :
       {std::pair("--tls-name", "--credentials"), std::pair("--shard", "--proxy"),
        std::pair("--proxy", "--shard")}) {
    if (app.count(given) > 0 && app.count(needed) == 0) throw CLI::RequiresError(given, needed);
  }
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, char** argv) {
  Flags flags;
  flags.host.learner_threads = std::max(2, static_cast<int>(std::thread::hardware_concurrency()));
  flags.host.server_memory = DefaultServerMemory();

  CLI::App app(
      "qbound-server: learns controllers, and certified bounds on their values, from the "
      "transitions that plants send.");
  app.footer(
      "Each setting can also come from the environment, as QBOUND_DATA_DIR for --data-dir, or else "
      "from --config.");
  app.add_option("--listen", flags.listen, "HOST:PORT for gRPC; port 0 takes a free one")
      ->capture_default_str();
  app.add_option("--http", flags.http, "HOST:PORT for the page, /metrics, /healthz and /readyz");
  app.add_option("--data-dir", flags.data_dir, "Where the stores are kept")
      ->default_str("qbound-data");
  app.add_option("--backup-dir", flags.host.backup_dir, "Where backups go [DATA-DIR/backups]");
  AddSecurity(app, flags);
  AddFleet(app, flags.host);
  AddLimits(app, flags);
  for (CLI::Option* option : app.get_options()) {
    if (option != app.get_help_ptr()) option->envname(VariableOf(option->get_lnames()[0]));
  }
  app.option_defaults()->group("Options");
  std::string config;
  AddConfig(app, config);
  app.add_flag("--make-credentials", flags.make_credentials,
               "Do not serve: only fill --credentials")
      ->needs("--credentials");
  app.add_flag("--probe", flags.probe,
               "Do not serve: exit with 0 if the server of --data-dir is ready, else with 1");
  app.set_version_flag("--version", QBOUND_VERSION);
  try {
    ReadConfig(app, argc, argv);
    app.parse(argc, argv);
    if (!flags.probe) CheckPairs(app);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  flags.calls.memory = flags.host.server_memory;
  return flags;
}

}  // namespace qbound
