// Each limit, and that a caller who goes away leaves nothing behind.
#include "server/store/limits.h"
#include "qbound/v1/backup.pb.h"
#include "tests/faults/rig.h"

namespace qbound::testing {
namespace {

// A server with the store "s".
class Limited : public ::testing::Test {
 protected:
  void Start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--http", "127.0.0.1:0", "--store-memory-mib", "4"});
    server_.emplace(flags);
    peer_.emplace(server_->address());
    Must(peer_->Create("s", LineSpec()));
  }

  bool StreamsBecome(int count) {
    return Eventually([&] { return Metric(*server_, "qbound_streams") == count; });
  }

  // Makes so many calls that wait, as an import holds their name. Returns how many were refused.
  int RefusedOfWaiting(int count, size_t bytes) {
    const auto import = peer_->Open("ImportStore");
    import->Write(About<v1::ImportStoreRequest>("held"));
    EXPECT_TRUE(Eventually([&] { return exists(server_->data_dir() / "stores/2.log.db"); }));
    auto request = About<v1::DeleteStoreRequest>("held");
    request.GetReflection()->MutableUnknownFields(&request)->AddLengthDelimited(
        99, std::string(bytes, 'x'));
    std::vector<std::unique_ptr<Exchange>> calls;
    while (std::ssize(calls) < count) calls.push_back(peer_->Send(request));
    // The last was sent when all the others were there, so it is the one to be refused, if any is.
    int refused = absl::IsResourceExhausted(calls.back()->Finish()) ? 1 : 0;
    calls.pop_back();
    import->EndWrites();
    for (const auto& call : calls) refused += absl::IsResourceExhausted(call->Finish()) ? 1 : 0;
    return refused;
  }

  std::optional<ServerProcess> server_;
  std::optional<Peer> peer_;
};

// An axis with this many values, or with a range for 0.
v1::Spec SpecOfSizes(const std::vector<int>& states, const std::vector<int>& actions) {
  v1::Spec spec;
  spec.set_discount(0.5);
  const auto fill = [](v1::Axis& axis, int values) {
    if (values == 0) axis = LineSpec().state(0);
    while (values-- > 0) axis.add_values(values);
  };
  for (const int values : states) fill(*spec.add_state(), values);
  for (const int values : actions) fill(*spec.add_action(), values);
  return spec;
}

TEST_F(Limited, AxesAndDiscreteValues) {
  Start();
  Must(peer_->Create("largest", SpecOfSizes({1024, 0, 0, 0, 0, 0, 0, 0}, {1024, 4, 0})));
  for (const auto& [spec, why] : {std::pair(SpecOfSizes(std::vector(9, 0), {0}), "1 to 8"),
                                  std::pair(SpecOfSizes({0}, {0, 0, 0, 0}), "1 to 3"),
                                  std::pair(SpecOfSizes({1025}, {0}), "limit of 1024"),
                                  std::pair(SpecOfSizes({0}, {241, 17}), "limit of 4096")}) {
    EXPECT_TRUE(Fails(peer_->Create("over", spec), Code::kInvalidArgument, why));
  }
}

TEST_F(Limited, StoresAndClientsAlsoAfterARestart) {
  Start({"--max-stores", "2", "--max-clients", "2"});
  Must(peer_->Create("t", LineSpec()));
  for (const char* client : {"a", "b"}) Must(peer_->Do(LineBatch("s", client, 1)));
  server_->Restart(SIGKILL);
  const Peer peer(server_->address());
  EXPECT_TRUE(Fails(peer.Create("u", LineSpec()), Code::kResourceExhausted, "--max-stores"));
  Must(peer.Do(About<v1::DeleteStoreRequest>("t")));
  Must(peer.Create("u", LineSpec()));
  EXPECT_TRUE(Fails(peer.Do(LineBatch("s", "c", 1)), Code::kResourceExhausted, "--max-clients"));
  for (const int sequence : {1, 2}) Must(peer.Do(LineBatch("s", "a", sequence)));
  EXPECT_EQ(Audit(peer, "s").transitions, 3 * kLineBatch);
}

TEST_F(Limited, RowsPointsAndBytesOfACall) {
  Start();
  Must(peer_->Do(LinePoints("s", limits::kBatch)));
  auto suggest = About<v1::SuggestRequest>("s");
  suggest.set_count(limits::kBatch + 1);
  for (const absl::Status& status :
       {peer_->Do(suggest), peer_->Do(LinePoints("s", limits::kBatch + 1)),
        peer_->Do(LineBatch("s", "c", 1, limits::kBatch + 1))}) {
    EXPECT_TRUE(Fails(status, Code::kInvalidArgument, "limit of 100000"));
  }
  EXPECT_TRUE(Fails(peer_->Get(std::string(limits::kMessageBytes, 's')), Code::kResourceExhausted));
  EXPECT_TRUE(Fails(peer_->Do(LineBatch("s", std::string(129, 'c'), 1)), Code::kInvalidArgument));
  Must(peer_->Do(LineBatch("s", "c", 1, limits::kBatch)));
}

TEST_F(Limited, MessageOfEmptyPartsIsRefusedBeforeItIsParsed) {
  Start();
  std::string bytes;  // field 2, which is transitions or points, empty each time
  while (bytes.size() < limits::kMessageBytes) bytes.append("\x12", 2);
  const double before = ProcessMemory(server_->pid(), "VmHWM");
  for (const char* method : {"Submit", "SubmitStream", "Evaluate"}) {
    const auto call = peer_->Open(method);
    call->WriteBytes(bytes);
    EXPECT_TRUE(Fails(call->Finish(), Code::kInvalidArgument, "parts")) << method;
  }
  // Parsed, one such message takes over 1.5 GB.
  EXPECT_LT(ProcessMemory(server_->pid(), "VmHWM") - before, 500e6);
}

TEST_F(Limited, CompressedRequestIsRefused) {
  Start();
  grpc::ChannelArguments gzip;
  gzip.SetCompressionAlgorithm(GRPC_COMPRESS_GZIP);
  const Peer peer(server_->address(), "", grpc::InsecureChannelCredentials(), gzip);
  EXPECT_TRUE(Fails(peer.Get(std::string(1 << 20, 's')), Code::kUnimplemented, "gzip"));
}

TEST_F(Limited, MalformedRequestFailsItsStream) {
  Start();
  for (const char* method : {"SubmitStream", "Control"}) {
    const auto stream = peer_->Open(method);
    stream->WriteBytes("\x12\x05");
    EXPECT_TRUE(Fails(stream->Finish(), Code::kInvalidArgument, "is not a")) << method;
  }
}

TEST_F(Limited, StreamsAndTheirRoomComesBackWhenAbandoned) {
  Start({"--max-streams", "3"});
  std::vector<std::unique_ptr<Exchange>> streams;
  for (const char* method : {"Control", "SubmitStream", "ImportStore"}) {
    streams.push_back(peer_->Open(method));
  }
  streams.back()->Write(About<v1::ImportStoreRequest>("half"));
  ASSERT_TRUE(StreamsBecome(3));
  EXPECT_TRUE(
      Fails(peer_->Do(ControlStep("s", "c", 1)), Code::kResourceExhausted, "--max-streams"));
  Must(peer_->Get("s"));
  streams.clear();
  ASSERT_TRUE(StreamsBecome(0));
  Must(peer_->Do(ControlStep("s", "c", 1)));
  Must(peer_->Create("half", LineSpec()));
}

TEST_F(Limited, CallsInProgressAndTheirRoomComesBack) {
  Start({"--max-streams", "1"});
  const int refused = RefusedOfWaiting(700, 0);
  EXPECT_GT(refused, 0);
  EXPECT_LE(refused, 700 - 500);
  EXPECT_TRUE(Eventually([&] { return peer_->Get("s").ok(); }));
}

TEST_F(Limited, BytesOfRequestsInProgress) {
  Start({"--memory-mib", "4"});
  EXPECT_GT(RefusedOfWaiting(24, 16 << 20), 0);
  EXPECT_TRUE(Eventually([&] { return peer_->Get("s").ok(); }));
  Must(peer_->Do(LineBatch("s", "c", 1, limits::kBatch)));
}

TEST_F(Limited, SlowReaderAndSilentStreamAreEndedAndHoldUpNobody) {
  Start({"--stream-idle-seconds", "1"});
  v1::SubmitRequest batch = LineBatch("s", "c", 1, limits::kBatch);
  for (int sequence = 1; sequence <= 4; ++sequence) {
    batch.set_sequence(sequence);
    Must(peer_->Do(batch));
  }
  grpc::ChannelArguments small_window;
  small_window.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  const Peer slow(server_->address(), "", grpc::InsecureChannelCredentials(), small_window);
  const auto reader = slow.Send(About<v1::ExportStoreRequest>("s"));
  const auto silent = peer_->Open("Control");
  v1::ExportStoreResponse chunk;
  ASSERT_TRUE(reader->Read(chunk));
  Must(peer_->Do(LineBatch("s", "d", 1)));
  EXPECT_TRUE(Fails(silent->Finish(), Code::kCancelled));
  EXPECT_TRUE(StreamsBecome(0));
  EXPECT_TRUE(Fails(reader->Finish(), Code::kCancelled));
}

TEST_F(Limited, CancelledSettleEndsWhileTheLearnersAreStillBehind) {
  Start();
  v1::Spec roomy = LineSpec();
  roomy.set_memory_budget_mib(1024);
  Must(peer_->Create("busy", roomy));
  const std::string ended = R"(qbound_requests_total{code="CANCELLED",method="Settle"})";
  for (int sequence = 1; sequence <= 20 && !(Metric(*server_, ended) > 0); ++sequence) {
    Must(peer_->Do(LineBatch("busy", "c", sequence, limits::kBatch)));
    const auto settle = peer_->Send(About<v1::SettleRequest>("busy"));
    Must(peer_->Get("s"));  // behind it on the same connection
  }
  EXPECT_GT(Metric(*server_, ended), 0);
}

}  // namespace
}  // namespace qbound::testing
