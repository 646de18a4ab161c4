#pragma once

#include <filesystem>

namespace qbound {

// Shows readiness to other processes that can read the data directory, so a container's health
// check needs no port, token or certificate. It is a lock on a file, and so ends with the server.
class ReadyFlag {
 public:
  explicit ReadyFlag(const std::filesystem::path& data_dir);
  ~ReadyFlag();
  ReadyFlag(const ReadyFlag&) = delete;
  ReadyFlag& operator=(const ReadyFlag&) = delete;

  void Set(bool ready) const;
  static bool IsSet(const std::filesystem::path& data_dir);

 private:
  int file_;
};

}  // namespace qbound
