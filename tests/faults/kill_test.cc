// SIGKILL at 200 seeded moments.
#include <random>
#include <thread>

#include "qbound/v1/backup.pb.h"
#include "tests/faults/rig.h"

namespace qbound::testing {
namespace {

constexpr int kKillShards = 10;
constexpr int kKillsAShard = 20;
constexpr int kLongestLifeMicroseconds = 80'000;
constexpr std::chrono::milliseconds kWriterPause{3};

// Each writer sends on from `acknowledged` until the server dies.

void WriteUnary(const Peer& peer, uint64_t& acknowledged) {
  while (peer.Do(LineBatch("main", "unary", acknowledged + 1)).ok()) {
    ++acknowledged;
    std::this_thread::sleep_for(kWriterPause);
  }
}

void WritePipelined(const Peer& peer, uint64_t& acknowledged) {
  const auto stream = peer.Open("SubmitStream");
  for (uint64_t sent = acknowledged;; std::this_thread::sleep_for(kWriterPause)) {
    while (sent < acknowledged + 3) stream->Write(LineBatch("main", "stream", ++sent));
    v1::SubmitStreamResponse reply;
    if (!stream->Read(reply)) return;
    acknowledged = reply.sequence();
  }
}

void WriteByControl(const Peer& peer, uint64_t& acknowledged) {
  const auto stream = peer.Open("Control");
  v1::ControlResponse reply;
  for (uint64_t sent = acknowledged;
       stream->Write(ControlStep("main", "control", ++sent)) && stream->Read(reply);) {
    acknowledged = std::max(acknowledged, reply.durable_sequence());
    std::this_thread::sleep_for(kWriterPause);
  }
}

// Each of these repeats its chore until the server dies, and counts the successes.

void TakeSnapshots(const Peer& peer, uint64_t& done) {
  while (peer.Do(About<v1::CreateSnapshotRequest>("main")).ok()) ++done;
}

void Rebuild(const Peer& peer, uint64_t& done) {
  for (auto request = About<v1::UpdateStoreRequest>("main");; ++done) {
    *request.mutable_spec() = LineSpec(done % 2 == 0 ? 1.5 : 1);
    if (!peer.Do(request).ok()) return;
    std::this_thread::sleep_for(8 * kWriterPause);
  }
}

// Store k is made, written and deleted in the steps 3k to 3k + 2.
void MakeAndDelete(const Peer& peer, uint64_t& done) {
  for (;; ++done) {
    const std::string store = "brief-" + std::to_string(done / 3);
    const absl::Status status = done % 3 == 0   ? peer.Create(store, LineSpec())
                                : done % 3 == 1 ? peer.Do(LineBatch(store, "c", 1))
                                                : peer.Do(About<v1::DeleteStoreRequest>(store));
    if (!status.ok() && !(done % 3 == 2 && absl::IsNotFound(status))) return;
  }
}

void CheckBriefStores(const Peer& peer, uint64_t done) {
  const std::string current = "brief-" + std::to_string(done / 3);
  const auto listed = Must(peer.Ask<v1::ListStoresResponse>(v1::ListStoresRequest()));
  for (const v1::Store& store : listed.stores()) {
    EXPECT_THAT(store.name(), ::testing::AnyOf("main", current));
    EXPECT_EQ(Must(peer.Get(store.name())).state(), v1::Store::STATE_READY);
  }
  const auto store = peer.Get(current);
  EXPECT_TRUE(store.ok() || done % 3 != 1);
  EXPECT_TRUE(!store.ok() || done % 3 != 2 || store->transitions() == kLineBatch);
}

class Kills : public ::testing::TestWithParam<int> {};

TEST_P(Kills, KeepEachAcknowledgedTransitionOnceAndTheBoundsSound) {
  using Work = void (*)(const Peer&, uint64_t&);
  const std::map<std::string, Work> workers{
      {"unary", WriteUnary},        {"stream", WritePipelined}, {"control", WriteByControl},
      {"snapshots", TakeSnapshots}, {"rebuilds", Rebuild},      {"deletions", MakeAndDelete}};
  std::map<std::string, uint64_t> done;
  ServerProcess server({"--snapshot-seconds", "0.02", "--store-memory-mib", "4"});
  Must(Peer(server.address()).Create("main", LineSpec()));
  std::mt19937 random(GetParam());
  const auto idle = [](const auto& worker) { return worker.second < 3; };
  // A slow machine may need more lives to get every kind of work done.
  for (int kill = 0; kill < kKillsAShard || std::ranges::any_of(done, idle); ++kill) {
    SCOPED_TRACE(kill);
    ASSERT_LT(kill, 10 * kKillsAShard);
    {
      const Peer peer(server.address());
      Must(peer.Get("main"));
      std::vector<std::jthread> threads;
      threads.reserve(workers.size());
      for (const auto& [name, work] : workers) {
        threads.emplace_back(work, std::cref(peer), std::ref(done[name]));
      }
      std::this_thread::sleep_for(std::chrono::microseconds(random() % kLongestLifeMicroseconds));
      ASSERT_EQ(server.Stop(SIGKILL), 128 + SIGKILL);
    }
    server.Start();
    const Peer peer(server.address());
    LineAudit audit = Audit(peer, "main");
    for (const char* client : {"unary", "stream", "control"}) {
      ASSERT_GE(audit.last[client], done[client]) << client;
    }
    ASSERT_TRUE(Sound(peer, "main"));
    CheckBriefStores(peer, done["deletions"]);
  }
  const Peer peer(server.address());
  Must(peer.Do(About<v1::SettleRequest>("main")));
  EXPECT_TRUE(Sound(peer, "main"));
  EXPECT_LT(Must(peer.Get("main")).average_width(), 5);
  EXPECT_THAT(server.Log(), ::testing::Not(HasSubstr(R"("level":"error")")));
}

INSTANTIATE_TEST_SUITE_P(Shard, Kills, ::testing::Range(0, kKillShards));

}  // namespace
}  // namespace qbound::testing
