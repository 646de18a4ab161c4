#pragma once

#include <functional>
#include <optional>
#include <string>

#include "qbound/stored/v1/stored.pb.h"
#include "storage/status.h"

namespace qbound::storage {

// An export is this line, then entries, each as its length, its checksum (both 8 bytes,
// little-endian) and its bytes.
inline constexpr std::string_view kExportMagic = "qbound export 2\n";

std::string FrameExportEntry(const stored::v1::ExportEntry& entry);

// Reads an export from chunks of any size, holding one entry at a time.
class ExportReader {
 public:
  // Gives the next chunk, or nothing at the end.
  using Source = std::function<std::optional<std::string>()>;

  explicit ExportReader(Source source) : source_(std::move(source)) {}

  // INVALID_ARGUMENT if the file is not an export, is damaged, or ends here.
  absl::StatusOr<stored::v1::ExportEntry> Next();
  bool AtEnd() { return !Fill(1); }

 private:
  bool Fill(size_t bytes);
  std::optional<std::string_view> Take(size_t bytes);

  Source source_;
  std::string buffer_;
  size_t taken_ = 0;
  bool begun_ = false;
};

}  // namespace qbound::storage
