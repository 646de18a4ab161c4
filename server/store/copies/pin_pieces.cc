#include "server/store/copies/pin_pieces.h"

#include "server/store/inputs.h"

namespace qbound {
namespace {

constexpr size_t kPinPieceBytes = 4 << 20;

}  // namespace

absl::Status ExportPins(const std::vector<StoredPin>& pins,
                        const std::function<absl::Status(const stored::v1::ExportEntry&)>& put) {
  for (const auto& [name, memory] : pins) {
    stored::v1::ExportEntry entry;
    stored::v1::PinPiece& piece = *entry.mutable_pin();
    piece.set_name(name);
    *piece.mutable_header() = memory.header;
    QB_RETURN_IF_ERROR(put(entry));
    piece.Clear();
    for (size_t part = 0; part < memory.parts.size(); ++part) {
      for (size_t start = 0; start < memory.parts[part].size(); start += kPinPieceBytes) {
        piece.set_part(part);
        piece.set_bytes(memory.parts[part].substr(start, kPinPieceBytes));
        QB_RETURN_IF_ERROR(put(entry));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ImportPinPiece(const stored::v1::PinPiece& piece, const storage::Record& record,
                            size_t max_bytes, std::vector<StoredPin>& pins) {
  const bool is_snapshot = piece.name().empty();
  const int parts = is_snapshot ? kMemoryParts : static_cast<int>(kPinParts);
  if (piece.has_header() && piece.header().parts_size() == parts &&
      (is_snapshot || std::ranges::count(record.pins(), piece.name()) == 1) &&
      !std::ranges::contains(pins, piece.name(), &StoredPin::first)) {
    pins.emplace_back(piece.name(), Memory{piece.header(), std::vector<std::string>(parts)});
  } else if (!piece.has_header() && !pins.empty() &&
             piece.part() < pins.back().second.parts.size()) {
    pins.back().second.parts[piece.part()] += piece.bytes();
  } else {
    return Invalid("chunk", "the export's pins do not fit together, so nothing was imported");
  }
  size_t bytes = 0;
  for (const auto& [name, memory] : pins) {
    for (const std::string& part : memory.parts) bytes += part.size();
  }
  if (bytes <= max_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "chunk: the export's pins and snapshot exceed the server's memory budget, so nothing was "
      "imported; raise that, or unpin some and export again");
}

}  // namespace qbound
