#include "storage/export_file.h"

#include <cstring>

#include "storage/bounded_parse.h"
#include "storage/database.h"

namespace qbound::storage {
namespace {

constexpr uint64_t kLargestEntry = 32 << 20;
constexpr std::string_view kFirstMagic = "qbound export 1\n";

struct Frame {
  uint64_t length;
  int64_t checksum;
};

}  // namespace

std::string FrameExportEntry(const stored::v1::ExportEntry& entry) {
  const std::string bytes = entry.SerializeAsString();
  const Frame frame{bytes.size(), Checksum(bytes)};
  return std::string(reinterpret_cast<const char*>(&frame), sizeof frame) + bytes;
}

bool ExportReader::Fill(size_t bytes) {
  while (buffer_.size() - taken_ < bytes) {
    const std::optional<std::string> chunk = source_();
    if (!chunk) return false;
    buffer_.erase(0, std::exchange(taken_, 0));
    buffer_ += *chunk;
  }
  return true;
}

std::optional<std::string_view> ExportReader::Take(size_t bytes) {
  if (!Fill(bytes)) return std::nullopt;
  return std::string_view(buffer_).substr(std::exchange(taken_, taken_ + bytes), bytes);
}

absl::StatusOr<stored::v1::ExportEntry> ExportReader::Next() {
  const auto readable = [](auto magic) { return magic == kExportMagic || magic == kFirstMagic; };
  if (!std::exchange(begun_, true) && !readable(Take(kExportMagic.size()))) {
    return absl::InvalidArgumentError(
        "chunk: this is not a qbound export of format 1 or 2; make one with ExportStore, or "
        "upgrade qbound if it comes from a newer release");
  }
  const auto broken = [](const char* how) {
    return absl::InvalidArgumentError(std::string("chunk: the export is ") + how +
                                      ", so nothing was imported; export or copy it again");
  };
  Frame frame{};
  std::optional<std::string_view> bytes = Take(sizeof frame);
  if (!bytes) return broken("cut short");
  std::memcpy(&frame, bytes->data(), sizeof frame);
  if (frame.length > kLargestEntry) return broken("damaged");
  bytes = Take(frame.length);
  if (!bytes) return broken("cut short");
  stored::v1::ExportEntry entry;
  if (Checksum(*bytes) != frame.checksum || !ParseBounded(*bytes, entry).ok()) {
    return broken("damaged");
  }
  return entry;
}

}  // namespace qbound::storage
