// What the user pipes in. An error names the file and the line.
#pragma once

#include <google/protobuf/message.h>

#include <fstream>
#include <string>

namespace qbound::command {

// A file, or standard input if its name is "-".
class Input {
 public:
  explicit Input(const std::string& path);

  // Reads the next line that is not blank as JSON. False at the end.
  bool ReadLine(google::protobuf::Message& message);
  // Reads all the rest as JSON.
  void ReadAll(google::protobuf::Message& message);

  std::istream& stream();
  const std::string& name() const { return name_; }
  // The number of the last line read.
  size_t line() const { return line_; }

 private:
  std::string name_;
  std::ifstream file_;
  size_t line_ = 0;
};

}  // namespace qbound::command
