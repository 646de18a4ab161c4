// Starting, stopping, and what an operator sees.
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <sys/resource.h>

#include "absl/strings/str_cat.h"
#include "grpc/health/v1/health.pb.h"
#include "storage/data_directory.h"
#include "tests/faults/rig.h"

namespace qbound::testing {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

TEST(Stop, SigtermEndsOpenStreamsAndSavesAllThatWasSent) {
  ServerProcess server;
  const Peer peer(server.address());
  Must(peer.Create("s", LineSpec()));
  const auto watch = peer.Open("Watch");
  const auto control = peer.Open("Control");
  const auto submit = peer.Open("SubmitStream");
  const auto import = peer.Open("ImportStore");
  HealthCheckResponse health;
  v1::SubmitStreamResponse stored;
  v1::ControlResponse acted;
  ASSERT_TRUE(watch->Write(HealthCheckRequest()) && watch->Read(health));
  ASSERT_TRUE(import->Write(About<v1::GetStoreRequest>("half")));
  ASSERT_TRUE(submit->Write(LineBatch("s", "stream", 1)) && submit->Read(stored));
  ASSERT_TRUE(control->Write(ControlStep("s", "control", 1)) && control->Read(acted));

  EXPECT_EQ(server.Stop(SIGTERM), 0);
  EXPECT_THAT(server.Log(), HasSubstr(R"("event":"stopped"})")) << "and not at the deadline";
  while (watch->Read(health)) continue;
  EXPECT_EQ(health.status(), HealthCheckResponse::NOT_SERVING);
  for (Exchange* stream : {control.get(), submit.get(), import.get()}) {
    EXPECT_FALSE(stream->Finish().ok());
  }
  server.Start();
  const Peer again(server.address());
  EXPECT_EQ(Audit(again, "s").transitions, 10);
  EXPECT_TRUE(Fails(again.Get("half"), Code::kNotFound));
  EXPECT_THAT(server.Log(), HasSubstr(R"("store":"s","transitions":"10","from_snapshot":"10")"));
}

TEST(Stop, SnapshotsThatHangDoNotKeepTheServerPastItsDeadline) {
  ServerProcess server;
  const std::array stores{"1", "2", "3"};
  std::vector<SQLite::Database> locks;
  // Each keeps its snapshot waiting for five seconds.
  for (const std::string store : stores) {
    const Peer peer(server.address());
    Must(peer.Create(store, LineSpec()));
    Must(peer.Do(LineBatch(store, "c", 1)));
    Must(peer.Do(About<v1::SettleRequest>(store)));
    locks.emplace_back(server.data_dir() / "stores" / (store + ".snapshots.db"),
                       SQLite::OPEN_READWRITE);
    locks.back().exec("BEGIN EXCLUSIVE");
  }
  EXPECT_EQ(server.Stop(SIGTERM), 0);
  EXPECT_THAT(server.Log(), HasSubstr("stopped at the deadline"));
  locks.clear();
  server.Start();
  for (const char* store : stores) EXPECT_EQ(Audit(Peer(server.address()), store).last["c"], 1);
}

TEST(Stop, RefutationIsOnDiskOnceItIsReported) {
  ServerProcess server;
  const Peer peer(server.address());
  Must(peer.Create("s", FalseLineSpec()));
  Must(peer.Do(LineBatch("s", "c", 1)));
  ASSERT_TRUE(Eventually([&] { return Must(peer.Get("s")).has_refutation(); }));
  server.Stop(SIGKILL);
  const auto entries = Must(Must(storage::DataDirectory::Open(server.data_dir()))->List());
  EXPECT_TRUE(Must(entries.at(0).record).has_refutation());
  server.Start();
  EXPECT_EQ(Must(Peer(server.address()).Get("s")).guarantee(), v1::GUARANTEE_REFUTED);
}

TEST(Start, SecondServerIsRefusedByName) {
  const ServerProcess server({"--http", "127.0.0.1:0"});
  const std::string elsewhere = " --data-dir " + (server.directory() / "other").string();
  const std::string http = "127.0.0.1:" + std::to_string(HttpPort(server));
  for (const auto& [flags, why] : std::map<std::string, std::string>{
           {"--listen 127.0.0.1:0 --data-dir " + server.data_dir().string(), "is in use"},
           {"--listen " + server.address() + elsewhere, "cannot listen on " + server.address()},
           {absl::StrCat("--listen 127.0.0.1:0 --http ", http, elsewhere),
            "cannot listen on " + http}}) {
    const Outcome second = RunServer(flags);
    EXPECT_EQ(second.code, 1);
    EXPECT_THAT(second.output, HasSubstr(why));
  }
  Must(Peer(server.address()).Create("s", LineSpec()));
}

TEST(Start, ReadinessIsFalseWhileAStoreLoadsAndAfterTheEnd) {
  ServerProcess server({"--http", "127.0.0.1:0"});
  Must(Peer(server.address()).Create("s", LineSpec()));
  server.Stop();
  const auto probe = [&] { return RunServer("--probe --data-dir " + server.data_dir().string()); };
  const auto readyz = [&] {
    return httplib::Client("127.0.0.1", HttpPort(server)).Get("/readyz")->status;
  };
  const auto health = [&] {
    HealthCheckResponse reply;
    Peer(server.address()).Send(HealthCheckRequest())->Read(reply);
    return reply.status();
  };
  SQLite::Database lock(server.data_dir() / "stores/1.snapshots.db", SQLite::OPEN_READWRITE);
  lock.exec("BEGIN EXCLUSIVE");
  server.Start();
  EXPECT_EQ(readyz(), 503);
  EXPECT_EQ(health(), HealthCheckResponse::NOT_SERVING);
  EXPECT_EQ(probe().code, 1);
  lock.exec("COMMIT");
  EXPECT_TRUE(Eventually([&] { return probe().code == 0; }));
  EXPECT_EQ(readyz(), 200);
  EXPECT_EQ(health(), HealthCheckResponse::SERVING);
  server.Stop(SIGKILL);
  EXPECT_EQ(probe().code, 1);
}

TEST(Operation, WritesThatTheKernelRefusesAreReportedAndResume) {
  const ServerProcess server;
  const Peer peer(server.address());
  Must(peer.Create("s", LineSpec()));
  Must(peer.Do(LineBatch("s", "c", 1)));
  const auto limit_files = [&](rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(server.pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  };
  limit_files(4096);
  EXPECT_TRUE(Fails(peer.Do(LineBatch("s", "c", 2)), Code::kUnavailable, "disk I/O error"));
  EXPECT_EQ(Must(peer.Get("s")).problems_size(), 1);
  EXPECT_TRUE(Sound(peer, "s"));
  limit_files(RLIM_INFINITY);
  Must(peer.Do(LineBatch("s", "c", 2)));
  EXPECT_EQ(Audit(peer, "s").last["c"], 2);
}

TEST(Operation, MetricsFollowTheStoresAndEveryLogLineIsJson) {
  ServerProcess server({"--http", "127.0.0.1:0", "--snapshot-seconds", "0.05"});
  const Peer peer(server.address());
  for (const std::string store : {"true", "false"}) {
    Must(peer.Create(store, store == "true" ? LineSpec() : FalseLineSpec()));
    Must(peer.Do(LineBatch(store, "c", 1)));
    Must(peer.Do(About<v1::SettleRequest>(store)));
  }
  EXPECT_EQ(Metric(server, R"(qbound_requests_total{code="OK",method="Submit"})"), 2);
  EXPECT_EQ(Metric(server, R"(qbound_request_seconds_count{method="Submit"})"), 2);
  EXPECT_EQ(Metric(server, R"(qbound_store_transitions{store="true"})"), kLineBatch);
  EXPECT_EQ(Metric(server, R"(qbound_store_lag_transitions{store="true"})"), 0);
  EXPECT_EQ(Metric(server, R"(qbound_store_refuted{store="true"})"), 0);
  EXPECT_EQ(Metric(server, R"(qbound_store_refuted{store="false"})"), 1);
  EXPECT_GT(Metric(server, "qbound_memory_bytes"), 0);
  EXPECT_TRUE(Eventually(
      [&] { return Metric(server, R"(qbound_store_average_width{store="true"})") < 6.9; }));

  const auto garbled = peer.Open("GetStore");
  garbled->WriteBytes("\x0a\x01\xff");
  EXPECT_TRUE(Fails(garbled->Finish(), Code::kInvalidArgument, "UTF-8"));
  server.Stop();
  std::istringstream log(server.Log());
  for (std::string line; std::getline(log, line);) {
    google::protobuf::Struct event;
    EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(line, &event).ok()) << line;
    EXPECT_TRUE(event.fields().contains("event")) << line;
  }
}

}  // namespace
}  // namespace qbound::testing
