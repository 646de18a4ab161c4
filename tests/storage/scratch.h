// Temporary files, and assertions on statuses.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "storage/status.h"

namespace qbound::testing {

// For tests that make so many small files that a real disk would be slow.
inline constexpr char kInMemory[] = "/dev/shm";

// A new folder, removed with all that is in it at the end of the scope.
class Scratch {
 public:
  explicit Scratch(const std::filesystem::path& parent = std::filesystem::temp_directory_path()) {
    std::string name = parent / "qbound-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    path_ = name;
  }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

inline std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void WriteFile(const std::filesystem::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Each throws if it is given an error, which fails the test.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// For EXPECT_TRUE: whether a Status or a StatusOr has this code, and `text` in its message.
template <typename Result>
::testing::AssertionResult Fails(const Result& result, absl::StatusCode code,
                                 const std::string& text = "") {
  const absl::Status& status = StatusOf(result);
  const bool matches = status.code() == code && status.message().find(text) != std::string::npos;
  return ::testing::AssertionResult(matches) << status.ToString();
}

}  // namespace qbound::testing
