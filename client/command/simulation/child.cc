#include "client/command/simulation/child.h"

#include <google/protobuf/util/json_util.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <thread>

#include "absl/strings/str_cat.h"
#include "client/command/terminal/text.h"

namespace qbound::command {
namespace {

constexpr size_t kLongestAnswer = 1 << 16;
constexpr size_t kAnswerShown = 100;
constexpr std::chrono::seconds kTimeToLeave{2};

}  // namespace

// A socket in place of two pipes, as only that can be written without the risk of SIGPIPE.
Child::Child(std::string flag, const std::string& command, std::chrono::nanoseconds timeout)
    : flag_(std::move(flag)), timeout_(timeout) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), flag_);
  }
  socket_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::array<std::string, 3> words = {"sh", "-c", command};
  const std::array<char*, 4> arguments = {words[0].data(), words[1].data(), words[2].data()};
  const int error = posix_spawn(&pid_, "/bin/sh", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) throw std::system_error(error, std::generic_category(), flag_);
}

Child::~Child() {
  close(socket_);
  const auto end = std::chrono::steady_clock::now() + kTimeToLeave;
  while (waitpid(pid_, nullptr, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > end) kill(pid_, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::string Child::ReadLine() {
  const auto end = std::chrono::steady_clock::now() + timeout_;
  while (!unread_.contains('\n')) {
    if (unread_.size() > kLongestAnswer) {
      throw std::runtime_error(flag_ +
                               ": it wrote 64 KiB without a line break; end each answer with one");
    }
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(end - std::chrono::steady_clock::now());
    pollfd wait{.fd = socket_, .events = POLLIN};
    if (poll(&wait, 1, static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX))) == 0) {
      throw std::runtime_error(
          flag_ +
          ": it did not answer in time; flush its output after each line, or raise --timeout");
    }
    std::array<char, 4096> bytes{};
    const ssize_t count = recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count <= 0) throw std::runtime_error(flag_ + ": it ended before the trial did");
    unread_.append(bytes.data(), count);
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

void Child::Ask(const std::string& line, google::protobuf::Message& answer) {
  const std::string bytes = line + "\n";
  // If it has gone, or does not read, that shows in its answer.
  send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  const std::string text = ReadLine();
  const auto parsed = google::protobuf::util::JsonStringToMessage(text, &answer);
  if (parsed.ok()) return;
  throw std::runtime_error(absl::StrCat(
      flag_, ": cannot read its answer '", Printable(text.substr(0, kAnswerShown)), "' (",
      Printable(parsed.message().as_string().substr(0, kAnswerShown)),
      "). Write one JSON object a line, as qbound verify --help shows, and all else to stderr."));
}

}  // namespace qbound::command
