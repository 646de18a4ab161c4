#include "server/store/learning/study.h"

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/bounds/remedy.h"
#include "server/store/spec/spec.h"

namespace qbound {
namespace {

enum Part { kBoundsPart, kEstimatePart, kWidthsPart, kParts };
static_assert(kParts == kMemoryParts);
// Raise a part's format whenever its archive, or what it may be trusted for, changes.
constexpr std::array<uint32_t, kParts> kPartFormats{kBoundsFormat, 2, 1};

// A learner from `make`, with what `memory` has for it, and the position to go on from.
template <typename Make>
auto Recall(const Memory* memory, Part part, Make make) {
  if (memory != nullptr && part < std::ssize(memory->parts) && !memory->parts[part].empty() &&
      memory->header.parts(part).format() == kPartFormats[part] &&
      memory->header.parts(part).position() <= memory->header.transitions()) {
    auto learner = make();
    ArchiveReader archive(memory->parts[part]);
    if (learner->Load(archive)) return std::pair(learner, memory->header.parts(part).position());
  }
  return std::pair(make(), uint64_t{0});
}

// Whether an estimate over one space can answer for another.
bool SameCoordinates(const Space& a, const Space& b) {
  for (int i = 0; i < a.size(); ++i) {
    const bool range_counts = i >= a.states || a.axes[i].periodic();
    if (a.axes[i].kind != b.axes[i].kind || a.axes[i].values != b.axes[i].values ||
        (range_counts && a.axes[i].range != b.axes[i].range)) {
      return false;
    }
  }
  return std::ranges::equal(a.parameters, b.parameters, {}, &Axis::name, &Axis::name);
}

std::string VersionOf(const Estimate& estimate, const Syllabus& syllabus) {
  if (estimate.empty()) return "";
  const std::span<const uint8_t> image = estimate.image();
  const int64_t seed = storage::Checksum(syllabus.ToRecord().SerializeAsString());
  return absl::StrFormat(
      "%016x",
      storage::Checksum({reinterpret_cast<const char*>(image.data()), image.size()}, seed));
}

std::string ArchiveOf(const Learner& learner) {
  ArchiveWriter archive;
  learner.Save(archive);
  return std::move(archive).Finish();
}

}  // namespace

Study::Study(Host& host, const Syllabus& syllabus, Hooks hooks)
    : host_(host), hooks_(std::move(hooks)), memory_budget_(StoreBudget(host, syllabus)) {}

Study::~Study() {
  Stop();
  host_.prover_bytes -= view_->prover.bytes;
  host_.estimator_bytes -= view_->estimator.bytes;
}

std::shared_ptr<Study> Study::Begin(Host& host, const std::shared_ptr<storage::LogFile>& log,
                                    const std::shared_ptr<const Syllabus>& syllabus, Hooks hooks,
                                    const Heritage& heritage) {
  std::shared_ptr<Study> study(new Study(host, *syllabus, std::move(hooks)));
  View view{.syllabus = syllabus, .claims = syllabus->Claims()};
  if (heritage.refutation != nullptr) {
    view.refutation = std::make_shared<v1::Refutation>(*heritage.refutation);
  }
  if (heritage.predecessor != nullptr &&
      heritage.predecessor->syllabus->spec.reward() == syllabus->spec.reward() &&
      SameCoordinates(heritage.predecessor->space(), syllabus->space())) {
    view.estimate = heritage.predecessor->estimate;
    view.version = VersionOf(*view.estimate, *syllabus);
  }
  study->view_ = std::make_shared<View>(view);
  study->widths_ =
      Recall(heritage.memory, kWidthsPart, [] { return std::make_shared<WidthHistory>(); }).first;

  const auto follow = [&]<typename Kind>(Part part, bool (Study::*publish)(Kind&, bool), auto make,
                                         const auto& ration) {
    const auto [learner, position] = Recall(heritage.memory, part, make);
    const auto publish_if_alive = [weak = std::weak_ptr(study), publish](Learner& it,
                                                                         bool settled) {
      const auto alive = weak.lock();
      return alive && ((*alive).*publish)(static_cast<Kind&>(it), settled);
    };
    publish_if_alive(*learner, false);
    study->followers_.push_back(std::make_shared<Follower>(
        host.learners, learner, LogCursor(log, syllabus, position),
        Follower::Hooks{ration, publish_if_alive, study->hooks_.on_damage}));
  };
  const std::function<size_t()> pinned = study->hooks_.pinned_bytes;
  follow(
      kEstimatePart, &Study::PublishEstimate,
      [&] { return std::make_shared<RationedEstimator>(host, syllabus); },
      [pinned](Learner& learner) { static_cast<RationedEstimator&>(learner).Ration(pinned()); });
  if (syllabus->has_slopes() && !view.refutation) {
    follow(
        kBoundsPart, &Study::PublishBounds,
        [&] {
          return std::shared_ptr<Prover>(
              Prover::For(syllabus->declaration, ProverAllowance(host, *syllabus, 0)));
        },
        [&host, syllabus, pinned](Learner& learner) {
          auto& prover = static_cast<Prover&>(learner);
          prover.set_memory_budget(
              ProverAllowance(host, *syllabus, prover.memory_bytes(), pinned()));
        });
  }
  return study;
}

std::shared_ptr<const View> Study::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

void Study::Publish(const std::function<void(View&)>& change) {
  std::shared_ptr<const View> old;  // may be large, so it is freed after the lock
  const std::lock_guard lock(mutex_);
  auto view = std::make_shared<View>(*view_);
  change(*view);
  host_.prover_bytes += view->prover.bytes - view_->prover.bytes;
  host_.estimator_bytes += view->estimator.bytes - view_->estimator.bytes;
  old = std::exchange(view_, view);
}

bool Study::PublishBounds(Prover& prover, bool settled) {
  if (prover.conflict()) {
    Refute(*prover.conflict());
    return false;
  }
  const auto certificate = std::make_shared<Certificate>(prover.Publish());
  const View::Usage usage{kProverCopies * prover.memory_bytes(), prover.at_budget()};
  Publish([&](View& view) {
    view.certificate = certificate;
    view.prover = usage;
  });
  if (settled) widths_->Note(prover.reached(), certificate->bounds());
  return true;
}

bool Study::PublishEstimate(RationedEstimator& learner, bool settled) {
  Estimator& estimator = learner.estimator();
  const std::shared_ptr<const Estimate> estimate = estimator.Publish();
  const View::Usage usage{kEstimatorCopies * estimator.memory_bytes(), estimator.at_budget()};
  const std::lock_guard versioning(versioning_);
  const std::shared_ptr<const View> last = view();
  const bool replaces =
      estimate != last->estimate && (!last->estimate || !estimate->empty() || settled);
  const std::string version = replaces ? VersionOf(*estimate, *last->syllabus) : last->version;
  Publish([&](View& view) {
    if (replaces) view.estimate = estimate;
    view.version = version;
    view.prediction_error = estimator.prediction_error();
    view.estimator = usage;
  });
  return true;
}

void Study::Relabel(const v1::Spec& spec) {
  const std::lock_guard versioning(versioning_);
  const std::shared_ptr<const View> last = view();
  const auto syllabus = std::make_shared<Syllabus>(*last->syllabus);
  syllabus->spec = spec;
  const std::string version = VersionOf(*last->estimate, *syllabus);
  Publish([&](View& view) {
    view.syllabus = syllabus;
    view.claims = syllabus->Claims();
    view.version = version;
  });
}

void Study::Refute(const Conflict& conflict) {
  const auto report = [this](const v1::Refutation& refutation) {
    hooks_.record_refutation(*this, refutation);
    Publish([&](View& view) {
      view.certificate = nullptr;
      view.prover = {};
      view.refutation = std::make_shared<v1::Refutation>(refutation);
    });
  };
  v1::Refutation refutation;
  refutation.set_reason(conflict.reason);
  refutation.mutable_positions()->Add(conflict.positions.begin(), conflict.positions.end());
  // The search for remedies takes a while, and no reply may be certified meanwhile.
  report(refutation);

  const std::shared_ptr<const Syllabus> syllabus = view()->syllabus;
  if (const auto remedy = RemedyBySlopes(syllabus->declaration, conflict)) {
    *refutation.mutable_with_slopes() = Redeclare(syllabus->spec, remedy->declaration);
  }
  if (const auto remedy = RemedyByNoise(syllabus->declaration, conflict)) {
    *refutation.mutable_with_noise() = Redeclare(syllabus->spec, remedy->declaration);
  }
  report(refutation);
}

uint64_t Study::learned() const {
  uint64_t learned = std::numeric_limits<uint64_t>::max();
  for (const auto& follower : followers_) learned = std::min(learned, follower->learned());
  return learned;
}

uint64_t Study::turns() const {
  uint64_t turns = 0;
  for (const auto& follower : followers_) turns += follower->turns();
  return turns;
}

void Study::Wake() {
  for (const auto& follower : followers_) follower->Wake();
}

void Study::Stop() {
  for (const auto& follower : followers_) follower->Stop();
}

absl::Status Study::Settle(uint64_t target, const Cancelled& cancelled) {
  for (const auto& follower : followers_) follower->Hurry();
  for (const auto& follower : followers_) QB_RETURN_IF_ERROR(follower->Settle(target, cancelled));
  return absl::OkStatus();
}

Memory Study::Remember() const {
  Memory memory{.parts = std::vector<std::string>(kParts)};
  for (const uint32_t format : kPartFormats) memory.header.add_parts()->set_format(format);
  for (size_t k = 0; k < followers_.size(); ++k) {
    const Part part = k == 0 ? kEstimatePart : kBoundsPart;
    followers_[k]->Inspect([&](const Learner& learner, uint64_t position) {
      memory.parts[part] = ArchiveOf(learner);
      memory.header.mutable_parts(part)->set_position(position);
    });
  }
  ArchiveWriter widths;
  widths_->Save(widths);
  memory.parts[kWidthsPart] = std::move(widths).Finish();
  const std::shared_ptr<const View> now = view();
  *memory.header.mutable_record() = now->syllabus->ToRecord();
  if (now->refutation) *memory.header.mutable_record()->mutable_refutation() = *now->refutation;
  memory.header.set_created(absl::ToUnixMicros(absl::Now()));
  return memory;
}

std::string Study::SaveBounds() const {
  std::string archive;
  if (followers_.size() < 2) return archive;
  followers_[1]->Inspect([&](const Learner& prover, uint64_t) { archive = ArchiveOf(prover); });
  return archive;
}

HoleFinder& Study::holes() {
  const std::lock_guard lock(mutex_);
  if (!holes_) {
    const Space& space = view_->space();
    Point weights{};
    for (int i = 0; i < space.size(); ++i) {
      weights[i] = space.axes[i].discrete() ? kMaxAxes : 1 / space.axes[i].range.width();
    }
    holes_ = std::make_unique<HoleFinder>(space, weights);
  }
  return *holes_;
}

}  // namespace qbound
