#include "server/store/study.h"

#include "absl/time/clock.h"
#include "server/bounds/remedy.h"
#include "server/store/spec.h"

namespace qbound {
namespace {

enum Part { kBoundsPart, kEstimatePart, kParts };
// Raise a part's format whenever its archive, or what it may be trusted for, changes.
constexpr std::array<uint32_t, kParts> kPartFormats{1, 1};

// A learner from `make`, with what `memory` has for it, and the position to go on from.
template <typename Make>
auto Recall(const Memory* memory, Part part, Make make) {
  if (memory != nullptr && part < std::ssize(memory->parts) && !memory->parts[part].empty() &&
      memory->header.parts(part).format() == kPartFormats[part]) {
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
  return true;
}

}  // namespace

Study::Study(Host& host, const Syllabus& syllabus, Hooks hooks)
    : host_(host),
      hooks_(std::move(hooks)),
      memory_budget_(syllabus.spec.memory_budget_mib() > 0
                         ? size_t{syllabus.spec.memory_budget_mib()} << 20
                         : host.options.store_memory) {
  if (!std::holds_alternative<std::monostate>(syllabus.declaration.slopes)) {
    prover_budget_ = memory_budget_ / 4 * 3;
  }
}

Study::~Study() {
  Stop();
  host_.memory_bytes -= view_->prover.bytes + view_->estimator.bytes;
}

std::shared_ptr<Study> Study::Begin(Host& host, const std::shared_ptr<storage::LogFile>& log,
                                    const std::shared_ptr<const Syllabus>& syllabus, Hooks hooks,
                                    const Heritage& heritage) {
  const std::shared_ptr<Study> study(new Study(host, *syllabus, std::move(hooks)));
  const Declaration& declaration = syllabus->declaration;
  View view{.syllabus = syllabus};
  if (heritage.refutation != nullptr) {
    view.refutation = std::make_shared<v1::Refutation>(*heritage.refutation);
  }
  if (heritage.predecessor != nullptr &&
      SameCoordinates(heritage.predecessor->space(), syllabus->space())) {
    view.estimate = heritage.predecessor->estimate;
  }
  study->view_ = std::make_shared<View>(view);

  const auto follow = [&](auto learner, uint64_t position, auto publish) {
    const auto publish_if_alive = [weak = std::weak_ptr(study), learner, publish](bool settled) {
      if (const auto alive = weak.lock()) ((*alive).*publish)(*learner, settled);
    };
    publish_if_alive(false);
    study->followers_.push_back(
        std::make_shared<Follower>(host.learners, learner, LogCursor(log, syllabus, position),
                                   Follower::Hooks{publish_if_alive, study->hooks_.on_damage}));
    return learner;
  };
  const auto [estimator, estimated] = Recall(heritage.memory, kEstimatePart, [&] {
    return std::make_shared<Estimator>(declaration.space, declaration.discount,
                                       study->memory_budget_ - study->prover_budget_);
  });
  study->estimator_ = follow(estimator, estimated, &Study::PublishEstimate);
  if (study->prover_budget_ > 0 && !view.refutation) {
    const auto [prover, proved] = Recall(heritage.memory, kBoundsPart, [&] {
      return std::shared_ptr<Prover>(Prover::For(declaration, study->prover_budget_));
    });
    study->prover_ = follow(prover, proved, &Study::PublishBounds);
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
  host_.memory_bytes += view->prover.bytes + view->estimator.bytes;
  host_.memory_bytes -= view_->prover.bytes + view_->estimator.bytes;
  old = std::exchange(view_, view);
}

// A learner's share of its store's budget, or less if the server's is running out.
size_t Study::Allowance(size_t share, size_t held) const {
  const size_t used = host_.memory_bytes;
  const size_t limit = host_.options.server_memory;
  return std::min(share, held + (used < limit ? (limit - used) / 2 : 0));
}

void Study::PublishBounds(Prover& prover, bool /*settled*/) {
  if (prover.conflict()) {
    if (!view()->refutation) Refute(*prover.conflict());
    return;
  }
  const auto certificate = std::make_shared<Certificate>(prover.Publish());
  const View::Usage usage{prover.memory_bytes(), prover.at_budget()};
  Publish([&](View& view) {
    view.certificate = certificate;
    view.prover = usage;
  });
  prover.set_memory_budget(Allowance(prover_budget_, usage.bytes));
}

void Study::PublishEstimate(Estimator& estimator, bool settled) {
  const std::shared_ptr<const Estimate> estimate = estimator.Publish();
  const View::Usage usage{estimator.memory_bytes(), estimator.at_budget()};
  Publish([&](View& view) {
    if (!view.estimate || !estimate->empty() || settled) view.estimate = estimate;
    view.estimator = usage;
  });
}

void Study::Refute(const Conflict& conflict) {
  const auto report = [this](const v1::Refutation& refutation) {
    hooks_.record_refutation(*this, refutation);
    Publish([&](View& view) {
      view.certificate = nullptr;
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
  const auto save = [&](Part part, const Learner& learner, uint64_t position) {
    ArchiveWriter archive;
    learner.Save(archive);
    memory.parts[part] = std::move(archive).Finish();
    memory.header.mutable_parts(part)->set_position(position);
  };
  followers_[0]->Inspect([&](uint64_t position) { save(kEstimatePart, *estimator_, position); });
  if (prover_) {
    followers_[1]->Inspect([&](uint64_t position) {
      if (!prover_->conflict()) save(kBoundsPart, *prover_, position);
    });
  }
  const std::shared_ptr<const View> now = view();
  *memory.header.mutable_record() = now->syllabus->ToRecord();
  if (now->refutation) *memory.header.mutable_record()->mutable_refutation() = *now->refutation;
  memory.header.set_created(absl::ToUnixMicros(absl::Now()));
  return memory;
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
