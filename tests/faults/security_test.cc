// Who is let in, and what is kept private.
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "qbound/v1/backup.pb.h"
#include "tests/faults/rig.h"

namespace qbound::testing {
namespace {

namespace fs = std::filesystem;

// A server in the recommended setup.
class Secured : public ::testing::Test {
 protected:
  Secured() : server_(Flags()) {}

  std::vector<std::string> Flags() const {
    return {"--credentials", scratch_ / "keys", "--http", "127.0.0.1:0"};
  }

  std::string Token(const std::string& kind) const {
    return std::string(absl::StripAsciiWhitespace(ReadFile(scratch_ / "keys" / (kind + ".token"))));
  }

  // Makes NAME.key and NAME.pem.
  void Certify(const std::string& name) const {
    const std::string stem = scratch_ / name;
    ASSERT_EQ(RunCommand(absl::StrFormat("openssl req -x509 -newkey ec -pkeyopt "
                                         "ec_paramgen_curve:P-256 -nodes -subj /CN=plant "
                                         "-keyout %s.key -out %s.pem",
                                         stem, stem))
                  .code,
              0);
  }

  Peer Connect(const std::string& token, const std::string& identity = "none") const {
    return Peer(server_.address(), token,
                grpc::SslCredentials({ReadFile(scratch_ / "keys/cert.pem"),
                                      ReadFile(scratch_ / (identity + ".key")),
                                      ReadFile(scratch_ / (identity + ".pem"))}));
  }

  // 0 if there is no reply.
  int HttpStatus(const char* path, const std::string& token, const std::string& identity = "") {
    (void)std::signal(SIGPIPE, SIG_IGN);  // the server hangs up on a stranger
    const std::string stem = scratch_ / identity;
    httplib::SSLClient client("127.0.0.1", HttpPort(server_), identity.empty() ? "" : stem + ".pem",
                              identity.empty() ? "" : stem + ".key");
    client.set_ca_cert_path(scratch_ / "keys/cert.pem");
    if (!token.empty()) client.set_bearer_token_auth(token);
    const httplib::Result result = client.Get(path);
    return result ? result->status : 0;
  }

  const Scratch scratch_;
  ServerProcess server_;
};

Code CodeOfEmptyCall(const Peer& peer, const MethodDescriptor& method) {
  const auto call = peer.Open(method.name());
  call->WriteBytes("");
  call->EndWrites();
  v1::SettleResponse reply;
  if (method.name() == "Watch" && call->Read(reply)) return Code::kOk;  // it never ends
  return call->Finish().code();
}

TEST_F(Secured, EveryMethodChecksItsToken) {
  // A new method fails this test until it is a write, or is listed here.
  const std::set<std::string> open{"Check", "Watch"};
  const std::set<std::string> reads{"GetStore",        "ListStores",  "Settle",
                                    "SuggestSlopes",   "Forecast",    "Act",
                                    "Evaluate",        "Assess",      "Control",
                                    "ReadTransitions", "ListClients", "ListSnapshots",
                                    "ExportStore",     "GetShard",    "Predict",
                                    "Diagnose",        "GetPolicy",   "ListVersions",
                                    "CompareVersions", "Verify",      "ServerReflectionInfo"};
  const auto admitted =
      ::testing::AnyOf(Code::kOk, Code::kInvalidArgument, Code::kFailedPrecondition);
  const std::array strangers{Connect(""), Connect(Token("read-write") + "0"),
                             Connect(Token("read-write").substr(1))};
  const Peer reader = Connect(Token("read-only"));
  const Peer writer = Connect(Token("read-write"));
  for (const MethodDescriptor* method : AllMethods()) {
    SCOPED_TRACE(method->name());
    const bool is_open = open.contains(method->name());
    for (const Peer& stranger : strangers) {
      EXPECT_EQ(CodeOfEmptyCall(stranger, *method), is_open ? Code::kOk : Code::kUnauthenticated);
    }
    if (is_open || reads.contains(method->name())) {
      EXPECT_THAT(CodeOfEmptyCall(reader, *method), admitted);
    } else {
      EXPECT_EQ(CodeOfEmptyCall(reader, *method), Code::kPermissionDenied);
    }
    EXPECT_THAT(CodeOfEmptyCall(writer, *method), admitted);
  }
}

TEST_F(Secured, ReadOnlyTokenCannotWriteThroughAControlStream) {
  const Peer reader = Connect(Token("read-only"));
  Must(Connect(Token("read-write")).Create("s", LineSpec()));
  EXPECT_TRUE(Fails(reader.Do(ControlStep("s", "c", 1)), Code::kPermissionDenied));
  EXPECT_EQ(Must(reader.Get("s")).transitions(), 0);
}

TEST_F(Secured, WatchersWithoutATokenLeaveRoomForOthers) {
  std::vector<std::string> flags = Flags();
  flags.insert(flags.end(), {"--max-streams", "8"});
  server_.set_flags(flags);
  server_.Restart();
  const Peer stranger = Connect("");
  const auto watch = stranger.Open("Watch");
  v1::SettleResponse anything;
  ASSERT_TRUE(watch->WriteBytes("") && watch->Read(anything));
  EXPECT_EQ(CodeOfEmptyCall(stranger, Method("Watch")), Code::kResourceExhausted);
  EXPECT_EQ(CodeOfEmptyCall(Connect(Token("read-only")), Method("Control")), Code::kOk);
}

TEST_F(Secured, HttpTakesTheSameTokensAndNothingIsServedInTheClear) {
  EXPECT_EQ(HttpStatus("/metrics", ""), 401);
  EXPECT_EQ(HttpStatus("/metrics", "not-one-of-the-tokens"), 401);
  EXPECT_EQ(HttpStatus("/metrics", Token("read-only")), 200);
  EXPECT_EQ(HttpStatus("/metrics", Token("read-write")), 200);
  EXPECT_EQ(HttpStatus("/healthz", ""), 200);
  EXPECT_FALSE(httplib::Client("127.0.0.1", HttpPort(server_)).Get("/healthz"));
  EXPECT_TRUE(Fails(Peer(server_.address(), Token("read-write")).Get("s"), Code::kUnavailable));
}

TEST_F(Secured, MutualTlsAdmitsOnlyCertifiedClients) {
  Certify("plant");
  Certify("stranger");
  const std::string token = Token("read-write");
  std::vector<std::string> flags = Flags();
  flags.insert(flags.end(), {"--tls-client-ca", scratch_ / "plant.pem"});
  server_.set_flags(flags);
  server_.Restart();
  Must(Connect(token, "plant").Create("s", LineSpec()));
  EXPECT_TRUE(Fails(Connect("", "plant").Get("s"), Code::kUnauthenticated));
  EXPECT_TRUE(Fails(Connect(token).Get("s"), Code::kUnavailable));
  EXPECT_TRUE(Fails(Connect(token, "stranger").Get("s"), Code::kUnavailable));
  EXPECT_EQ(HttpStatus("/metrics", token, "plant"), 200);
  EXPECT_EQ(HttpStatus("/metrics", token), 0);
  EXPECT_EQ(HttpStatus("/metrics", token, "stranger"), 0);
}

TEST_F(Secured, FilesArePrivateAndNamedByNumberAndTheLogHasNoSecret) {
  const Peer writer = Connect(Token("read-write"));
  Must(writer.Create("a..b", LineSpec()));
  Must(writer.Do(LineBatch("a..b", "'); DROP TABLE batches; --", 1)));
  Must(writer.Do(About<v1::CreateSnapshotRequest>("a..b")));
  v1::BackupRequest backup;
  backup.set_name("nightly");
  Must(writer.Do(backup));
  EXPECT_EQ(Audit(writer, "a..b").transitions, kLineBatch);
  for (const fs::path& folder : {server_.data_dir(), scratch_ / "keys"}) {
    EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
      EXPECT_THAT(entry.path(), ::testing::Not(HasSubstr("a..b")));
    }
  }
  const std::string mistyped = Token("read-only") + "x";
  EXPECT_FALSE(Connect(mistyped).Get("s").ok());
  EXPECT_EQ(HttpStatus("/metrics", mistyped), 401);
  WriteFile(scratch_ / "bad", "readwrite " + mistyped + "\n");
  const Outcome refused =
      RunServer("--listen 127.0.0.1:0 --token-file " + (scratch_ / "bad").string() +
                " --data-dir " + server_.data_dir().string());
  EXPECT_THAT(refused.output, HasSubstr("line 1"));
  server_.Stop();
  const std::string key = ReadFile(scratch_ / "keys/key.pem").substr(90, 30);
  for (const std::string& secret : {Token("read-write"), Token("read-only"), key}) {
    EXPECT_THAT(server_.Log() + refused.output, ::testing::Not(HasSubstr(secret)));
  }
}

// The data directory is taken, so a server that gets past the check stops before it listens.
TEST_F(Secured, ListeningBeyondLoopbackNeedsTlsAndCredentialsOrTheWord) {
  const auto start = [&](const std::string& flags) {
    return RunServer(flags + " --data-dir " + server_.data_dir().string()).output;
  };
  const std::string keys = scratch_ / "keys";
  const std::string tls =
      absl::StrFormat(" --tls-cert %s/cert.pem --tls-key %s/key.pem", keys, keys);
  const std::string tokens = " --token-file " + keys + "/tokens";
  for (const std::string open :
       {"--listen 0.0.0.0:0", "--listen '[::]:0'", "--listen 127.0.0.1:0 --http 0.0.0.0:0"}) {
    for (const std::string& too_little : {std::string(), tls, tokens}) {
      EXPECT_THAT(start(open + too_little), HasSubstr("is beyond loopback"));
    }
    for (const std::string& enough :
         {tls + tokens, " --credentials " + keys, std::string(" --insecure")}) {
      EXPECT_THAT(start(open + enough), HasSubstr("is in use"));
    }
  }
}

TEST(Unsecured, MetricsAreNotServedUnderAnotherSitesName) {
  const ServerProcess server({"--http", "127.0.0.1:0"});
  httplib::Client client("127.0.0.1", HttpPort(server));
  EXPECT_EQ(client.Get("/metrics")->status, 200);
  EXPECT_EQ(client.Get("/metrics", {{"Host", "site.example"}})->status, 403);
}

}  // namespace
}  // namespace qbound::testing
