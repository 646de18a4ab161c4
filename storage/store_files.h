#pragma once

#include <functional>
#include <set>

#include "storage/data_directory.h"

// A store's databases as bytes, for moving it to another server exactly as it is.

namespace qbound::storage {

// `kind` is the middle of a file's name, such as "log".
using FileSink = std::function<absl::Status(const std::string& kind, std::string bytes)>;

// Passes on a consistent copy of each, in pieces. It needs room for one copy at a time.
absl::Status ReadStoreFiles(const DataDirectory& directory, int64_t number, const FileSink& sink);

// Puts the pieces together under a number that was reserved.
class StoreFileWriter {
 public:
  StoreFileWriter(const DataDirectory& directory, int64_t number)
      : directory_(directory), number_(number) {}

  absl::Status Append(const std::string& kind, std::string_view bytes);
  // Makes them survive a power cut.
  absl::Status Sync() const;

 private:
  const DataDirectory& directory_;
  int64_t number_;
  std::set<std::filesystem::path> written_;
};

}  // namespace qbound::storage
