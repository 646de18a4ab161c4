// A store's move between two shards, broken off at each of its steps.
#include "server/store/copies/moving.h"

#include <deque>

#include "tests/store/site.h"

namespace qbound::testing {
namespace {

// Stands in for the stream between two shards. It breaks at one message, in either direction.
class Wire {
 public:
  Wire(Registry& new_home, int breaks_at) : left_(breaks_at) {
    receiver_ = std::jthread([this, &new_home] {
      const absl::Status status = ReceiveStore(
          new_home, [this](auto& request) { return Read(request); },
          [this] { Change([this] { answers_ += Carries() ? 1 : 0; }); });
      Change([&] { ended_ = status; });
    });
  }
  ~Wire() {
    Change([this] { left_ = -1; });
  }

  absl::Status Send(const v1::ReceiveStoreRequest& request) {
    Change([&] {
      if (Carries()) requests_.push_back(request);
    });
    if (request.has_chunk()) return absl::OkStatus();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return answers_ > 0 || left_ < 0 || ended_; });
    if (answers_-- > 0) return absl::OkStatus();
    return left_ < 0 ? absl::UnavailableError("the wire broke") : *ended_;
  }

 private:
  bool Carries() { return --left_ >= 0; }

  void Change(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  bool Read(v1::ReceiveStoreRequest& request) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !requests_.empty() || left_ < 0; });
    if (requests_.empty()) return false;
    request = std::move(requests_.front());
    requests_.pop_front();
    return true;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int left_;
  std::deque<v1::ReceiveStoreRequest> requests_;
  int answers_ = 0;
  std::optional<absl::Status> ended_;
  std::jthread receiver_;
};

// Two shards, the first with a store that belongs on the second.
class ShardPair {
 public:
  explicit ShardPair(const v1::Spec& spec = LineSpec(), uint64_t batches = 3) : sequence_(batches) {
    while (HomeOf(name, 2) != 1) name += "s";
    Restart();
    Must(sites_[0]->registry().membership().Begin(1, 1, {}));
    sites_[0]->Feed(name, 1, sequence_, spec);
    for (auto& site : sites_) Must(site->registry().membership().Begin(1, 2, {}));
  }

  void Restart() {
    for (uint32_t shard = 0; shard < 2; ++shard) {
      HostOptions options = Site::Options();
      options.shard = shard;
      sites_[shard].emplace(scratch_ / std::to_string(shard), options);
    }
  }

  absl::Status Move(int breaks_at) {
    Wire wire(sites_[1]->registry(), breaks_at);
    return MoveStore(sites_[0]->registry(), name,
                     [&](const auto& step) { return wire.Send(step); });
  }

  // The shard that takes a further batch and then has all, or -1. No other may answer for the name.
  int Home() {
    int home = -1;
    for (int shard = 0; shard < 2; ++shard) {
      const Site& site = *sites_[shard];
      if (absl::IsUnavailable(site.registry().Create(name, LineSpec()).status())) continue;
      EXPECT_EQ(std::exchange(home, shard), -1);
      Must(site.Submit(LineBatch(name, "c", ++sequence_)));
      EXPECT_EQ(site.Audit(name).transitions, sequence_ * kLineBatch);
    }
    return home;
  }

  const Site& site(int shard) const { return *sites_[shard]; }
  size_t left_behind() const { return sites_[0]->registry().List().size(); }

  std::string name = "s";

 private:
  Scratch scratch_;
  std::array<std::optional<Site>, 2> sites_;
  uint64_t sequence_;
};

TEST(Move, BrokenOffAtEachMessageLeavesAtMostOneHomeAndEndsWhenRepeated) {
  std::set<int> homes;
  for (int breaks_at = 0;; ++breaks_at) {
    SCOPED_TRACE(breaks_at);
    ShardPair pair;
    if (pair.Move(breaks_at).ok()) break;
    const int home = pair.Home();
    homes.insert(home);
    pair.Restart();
    EXPECT_EQ(pair.Home(), home);
    Must(pair.Move(1000));
    EXPECT_EQ(pair.Home(), 1);
    EXPECT_EQ(pair.left_behind(), 0);
  }
  EXPECT_THAT(homes, ::testing::ElementsAre(-1, 0, 1));
}

TEST(Move, KeepsWhatWasLearnedFromDroppedTransitions) {
  v1::Spec spec = LineSpec();
  spec.set_retention(20);
  ShardPair pair(spec, 6);
  const v1::Store before = pair.site(0).Settled(pair.name);
  Must(pair.Move(1000));
  const v1::Store after = pair.site(1).Settled(pair.name);
  EXPECT_EQ(after.dropped(), 10);
  EXPECT_EQ(after.average_width(), before.average_width());
  EXPECT_EQ(after.latest_version(), before.latest_version());
}

TEST(Move, HomesAreEvenAndANewShardOnlyTakes) {
  constexpr int kNames = 10'000;
  for (uint32_t shards = 1; shards <= 20; ++shards) {
    std::vector<double> held(shards + 1);
    for (int k = 0; k < kNames; ++k) {
      const std::string name = "plant-" + std::to_string(k);
      const uint32_t home = HomeOf(name, shards + 1);
      ASSERT_TRUE(home == shards || home == HomeOf(name, shards));
      ++held[home];
    }
    const double even = kNames / (shards + 1.0);
    EXPECT_THAT(held, ::testing::Each(::testing::DoubleNear(even, 4.5 * std::sqrt(even))));
  }
}

}  // namespace
}  // namespace qbound::testing
