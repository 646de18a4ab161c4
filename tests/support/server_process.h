#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

namespace qbound::testing {

// The real qbound-server, on a free loopback port and a temporary directory. Failures throw
// std::runtime_error. Not thread-safe. So that a crashed test leaves no server behind, the server
// is killed when the thread that started it ends.
class ServerProcess {
 public:
  // Returns once the server serves.
  explicit ServerProcess(std::vector<std::string> flags = {});
  // Kills the server and removes the directory.
  ~ServerProcess();
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;

  // Signals the server and waits for its end. Returns its exit code, or 128 + the fatal signal.
  int Stop(int signal = SIGTERM);
  // Starts a stopped server again, on the same port and data.
  void Start();
  void Restart(int signal = SIGTERM);

  // Applies from the next start.
  void set_flags(std::vector<std::string> flags) { flags_ = std::move(flags); }

  const std::string& address() const { return address_; }
  pid_t pid() const { return pid_; }
  // Holds data_dir() and the log, and has room for a test's own files.
  const std::filesystem::path& directory() const { return directory_; }
  std::filesystem::path data_dir() const { return directory_ / "data"; }
  // All that the server has written to stderr, over all of its starts.
  std::string Log() const;

 private:
  std::vector<std::string> flags_;
  std::filesystem::path directory_;
  std::string address_ = "127.0.0.1:0";
  pid_t pid_ = 0;  // 0 while stopped
};

}  // namespace qbound::testing
