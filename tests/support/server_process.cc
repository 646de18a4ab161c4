#include "tests/support/server_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace qbound::testing {
namespace {

constexpr std::string_view kGreeting = "listening on ";

std::filesystem::path MakeServerDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "qbound-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  return name;
}

pid_t Spawn(std::vector<std::string> command, int output, const std::filesystem::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const pid_t pid = fork();
  if (pid < 0) throw std::runtime_error("cannot fork");
  if (pid > 0) return pid;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output, STDOUT_FILENO);
  dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
  execv(arguments[0], arguments.data());
  _exit(127);
}

std::string ReadFirstLine(int input) {
  std::string line;
  for (char c = 0; read(input, &c, 1) == 1 && c != '\n';) line += c;
  return line;
}

}  // namespace

ServerProcess::ServerProcess(std::vector<std::string> flags)
    : flags_(std::move(flags)), directory_(MakeServerDirectory()) {
  try {
    Start();
  } catch (...) {
    std::filesystem::remove_all(directory_);
    throw;
  }
}

ServerProcess::~ServerProcess() {
  Stop(SIGKILL);
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

int ServerProcess::Stop(int signal) {
  if (pid_ == 0) return 0;
  kill(pid_, signal);
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void ServerProcess::Start() {
  if (pid_ != 0) throw std::runtime_error("the server is running already");
  const std::string program = QBOUND_BIN_DIR "/qbound-server";
  std::vector<std::string> command = {program, "--listen", address_, "--data-dir", data_dir()};
  command.insert(command.end(), flags_.begin(), flags_.end());

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  pid_ = Spawn(std::move(command), ends[1], directory_ / "server.log");
  close(ends[1]);
  const std::string line = ReadFirstLine(ends[0]);
  close(ends[0]);
  if (!line.starts_with(kGreeting)) {
    const int code = Stop(SIGKILL);
    throw std::runtime_error(program + " exited with " + std::to_string(code) + ":\n" + Log());
  }
  address_ = line.substr(kGreeting.size());
}

void ServerProcess::Restart(int signal) {
  Stop(signal);
  Start();
}

std::string ServerProcess::Log() const {
  std::ifstream file(directory_ / "server.log");
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace qbound::testing
