#include "server/main/ready_flag.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace qbound {
namespace {

constexpr char kReadyFile[] = "ready.lock";

}  // namespace

ReadyFlag::ReadyFlag(const std::filesystem::path& data_dir)
    : file_(open((data_dir / kReadyFile).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) {}

ReadyFlag::~ReadyFlag() { close(file_); }

void ReadyFlag::Set(bool ready) const { flock(file_, (ready ? LOCK_EX : LOCK_UN) | LOCK_NB); }

bool ReadyFlag::IsSet(const std::filesystem::path& data_dir) {
  const int file = open((data_dir / kReadyFile).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool held = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(file);
  return held;
}

}  // namespace qbound
