// The races of a store's life. CI also runs these under ThreadSanitizer.
#include <random>

#include "server/store/copies/backup.h"
#include "server/store/log/selection.h"
#include "server/store/queries/control_session.h"
#include "server/store/queries/policy.h"
#include "tests/store/site.h"

namespace qbound::testing {
namespace {

HostOptions Restless() {
  HostOptions options = Site::Options();
  options.snapshot_interval = std::chrono::milliseconds(10);
  return options;
}

// Repeats `step`, at least once, until the thread is destroyed.
std::jthread Repeating(std::function<void(int round)> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    for (int round = 0; round == 0 || !stop.stop_requested(); ++round) {
      step(round);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  });
}

TEST(Concurrency, WritersQueriesRebuildsAndCopiesShareAStore) {
  constexpr uint64_t kBatches = 40;
  const Scratch scratch;
  {
    const Site site(scratch / "data", Restless());
    site.Feed("s", 1, 1);
    std::array others{
        Repeating([&](int) { EXPECT_TRUE(site.Sound("s")); }),
        Repeating([&](int round) { Must(site.Update("s", LineSpec(1 + round % 2))); }),
        Repeating([&](int round) {
          v1::Selection first;
          first.mutable_positions();
          Must((round % 2 == 0 ? Exclude : Include)(*site["s"], first));
        }),
        Repeating([&](int) { Must(site["s"]->Snapshot("")); }),
        Repeating([&](int round) { Must(Backup(site.registry(), std::to_string(round), Never)); }),
        Repeating([&](int round) {
          site["s"]->Settle([round] { return round % 2 == 0; }).IgnoreError();
        })};
    // Two senders of one client race to store the same batches.
    const std::jthread first([&] { site.Feed("s", 1, kBatches); });
    const std::jthread second([&] { site.Feed("s", 1, kBatches); });
    ControlSession session(site.registry(), Never);
    for (uint64_t sequence = 1; sequence <= kBatches; ++sequence) {
      v1::ControlRequest request;
      *request.mutable_submit() = LineBatch("s", "loop", sequence);
      request.mutable_act()->set_store("s");
      request.mutable_act()->add_state(0);
      request.mutable_act()->set_policy(v1::POLICY_EXPLORE);
      v1::ControlResponse reply;
      Must(session.Step(request, reply));
      EXPECT_LE(reply.durable_sequence(), site.Audit("s").last["loop"]);
    }
    Must(session.Finish());
    // All at once: a Settle cannot end while another thread keeps starting rebuilds.
    for (std::jthread& other : others) other.request_stop();
  }
  const Site site(scratch / "data");
  EXPECT_EQ(site.Audit("s").transitions, 2 * kBatches * kLineBatch);
  EXPECT_EQ(site.Settled("s").learned(), 2 * kBatches * kLineBatch);
  EXPECT_TRUE(site.Sound("s"));
}

TEST(Concurrency, NothingBringsADeletedStoreBack) {
  const Scratch scratch;
  {
    const Site site(scratch / "data", Restless());
    const auto gone_or_done = [](const absl::Status& status) {
      EXPECT_TRUE(status.ok() || absl::IsNotFound(status)) << status;
    };
    std::array others{Repeating([&](int) { gone_or_done(site.Submit(LineBatch("s", "c", 1))); }),
                      Repeating([&](int round) {
                        gone_or_done(site.Update("s", LineSpec(0.001 * (round % 2))));
                      }),
                      Repeating([&](int) {
                        const auto store = site.Get("s");
                        if (store.ok()) gone_or_done((*store)->Snapshot("").status());
                        if (store.ok()) gone_or_done((*store)->Settle(Never));
                      })};
    std::mt19937 random(1);
    for (int round = 0; round < 30; ++round) {
      Must(site.registry().Create("s", FalseLineSpec()));
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 20));
      Must(site.registry().Delete("s"));
    }
    for (std::jthread& other : others) other.request_stop();
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "data/stores"));
  EXPECT_TRUE(Site(scratch / "data").registry().List().empty());
}

TEST(Concurrency, RefutationStaysWithTheSpecThatEarnedIt) {
  const Scratch scratch;
  {
    const Site site(scratch / "data", Restless());
    site.Feed("s", 1, 4);
    std::mt19937 random(2);
    for (int round = 0; round < 40; ++round) {
      Must(site.Update("s", FalseLineSpec()));
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 5000));
      Must(site.Update("s", LineSpec()));
      EXPECT_TRUE(site.Sound("s"));
    }
  }
  EXPECT_TRUE(Site(scratch / "data").Sound("s"));
}

TEST(Concurrency, ShutdownKeepsAllThatItAcknowledged) {
  const Scratch scratch;
  std::array<uint64_t, 3> acknowledged{};
  {
    const Site site(scratch / "data", Restless());
    site.Feed("s", 1, 0);
    std::vector<std::jthread> writers;
    for (size_t k = 0; k < acknowledged.size(); ++k) {
      writers.emplace_back([&, k] {
        while (site.Submit(LineBatch("s", std::to_string(k), acknowledged[k] + 1)).ok()) {
          ++acknowledged[k];
        }
      });
    }
    EXPECT_TRUE(Eventually([&] { return site["s"]->log()->size() > 100; }));
    site.registry().Shutdown();
  }
  LineAudit audit = Site(scratch / "data").Audit("s");
  for (size_t k = 0; k < acknowledged.size(); ++k) {
    EXPECT_EQ(audit.last[std::to_string(k)], acknowledged[k]);
  }
}

TEST(Concurrency, RacingCreationsMakeOneStoreAndKeepToTheLimit) {
  const Scratch scratch;
  HostOptions options = Site::Options();
  options.max_stores = 3;
  const Site site(scratch / "data", options);
  const auto race = [&](const std::function<std::string(int)>& name) {
    std::atomic<int> made = 0;
    std::array<std::jthread, 8> threads;
    for (int k = 0; k < 8; ++k) {
      threads[k] =
          std::jthread([&, k] { made += site.registry().Create(name(k), LineSpec()).ok(); });
    }
    threads = {};
    return made.load();
  };
  EXPECT_EQ(race([](int) { return "same"; }), 8);
  EXPECT_EQ(site.registry().List().size(), 1);
  EXPECT_LE(race([](int k) { return std::to_string(k); }), 2);
}

}  // namespace
}  // namespace qbound::testing
