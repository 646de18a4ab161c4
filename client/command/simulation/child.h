#pragma once

#include <google/protobuf/message.h>
#include <sys/types.h>

#include <chrono>
#include <string>

namespace qbound::command {

// A shell command that answers each line on its standard input with a line of JSON on its standard
// output. Errors begin with `flag`.
class Child {
 public:
  Child(std::string flag, const std::string& command, std::chrono::nanoseconds timeout);
  // Ends its input. If it has not gone soon after, it is killed.
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  void Ask(const std::string& line, google::protobuf::Message& answer);

 private:
  std::string ReadLine();

  const std::string flag_;
  const std::chrono::nanoseconds timeout_;
  int socket_ = -1;
  pid_t pid_ = 0;
  std::string unread_;
};

}  // namespace qbound::command
