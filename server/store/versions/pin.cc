#include "server/store/versions/pin.h"

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"

namespace qbound {
namespace {

// A pin cannot be learned again, so a release that changes either archive must still read the old.
constexpr uint32_t kPinnedEstimateFormat = 1;

}  // namespace

absl::Status NothingLearned() {
  return absl::FailedPreconditionError(
      "store: it has learned no policy yet; submit transitions if it has none, and call Settle");
}

absl::StatusOr<Memory> Freeze(const Study& study, const storage::LogFile& log) {
  Memory memory{.parts = std::vector<std::string>(kPinParts)};
  memory.parts[kPinnedBounds] = study.SaveBounds();
  std::shared_ptr<const View> view = study.view();
  if (view->version.empty()) return NothingLearned();
  ArchiveWriter estimate;
  view->estimate->Save(estimate);
  memory.parts[kPinnedEstimate] = std::move(estimate).Finish();
  memory.header.add_parts()->set_format(kBoundsFormat);
  memory.header.add_parts()->set_format(kPinnedEstimateFormat);
  *memory.header.mutable_record() = view->syllabus->ToRecord();
  memory.header.set_transitions(log.size());
  memory.header.set_created(absl::ToUnixMicros(absl::Now()));
  memory.header.set_version(view->version);
  return memory;
}

Pin::Pin(Host& host, std::string name, const absl::StatusOr<Memory>& memory)
    : host_(host), name_(std::move(name)) {
  view_ = memory.ok() ? Thaw(*memory) : memory.status();
  host_.prover_bytes += bytes_;
  if (view_.ok()) return;
  view_ = absl::DataLossError(
      absl::StrFormat("pin '%s' cannot be read: %s; promote another version, or restore a backup",
                      name_, view_.status().message()));
}

absl::StatusOr<std::shared_ptr<const View>> Pin::Thaw(const Memory& memory) {
  header_ = memory.header;
  absl::Status unreadable = absl::DataLossError("it is damaged, or of another release");
  if (header_.parts_size() != kPinParts || memory.parts.size() != kPinParts ||
      header_.parts(kPinnedEstimate).format() != kPinnedEstimateFormat) {
    return unreadable;
  }
  auto view = std::make_shared<View>();
  QB_ASSIGN_OR_RETURN(view->syllabus, Syllabus::From(header_.record()));
  view->claims = view->syllabus->Claims();
  view->version = header_.version();
  ArchiveReader estimate(memory.parts[kPinnedEstimate]);
  view->estimate = Estimate::Load(view->space(), estimate);
  if (!view->estimate || view->estimate->empty()) return unreadable;
  size_t bytes = view->estimate->memory_bytes();
  if (!memory.parts[kPinnedBounds].empty()) {
    const auto prover = Prover::For(view->syllabus->declaration, 0);
    ArchiveReader bounds(memory.parts[kPinnedBounds]);
    if (!prover || header_.parts(kPinnedBounds).format() != kBoundsFormat ||
        !prover->Load(bounds) || prover->conflict()) {
      return unreadable;
    }
    view->certificate = std::make_shared<Certificate>(prover->Publish());
    bytes += prover->memory_bytes();
  }
  bytes_ = bytes;
  return view;
}

}  // namespace qbound
