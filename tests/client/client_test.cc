#include "client/client.h"

#include <future>

#include "tests/client/line_store.h"

namespace qbound::client {
namespace {

using ClientTest = LineStore;

TEST_F(ClientTest, ACallToAHungServerEndsAtItsDeadline) {
  Freeze();
  EXPECT_THAT(client_.WithTimeout(50ms).ListStores({}).status(),
              HasCode(absl::StatusCode::kDeadlineExceeded));
}

TEST_F(ClientTest, ACallWaitsForAServerThatIsDownUnlessToldNotTo) {
  server_.Stop(SIGKILL);
  const Client hasty =
      Client::Connect({.address = server_.address(), .wait_for_server = false}).value();
  EXPECT_THAT(hasty.ListStores({}).status(), HasCode(absl::StatusCode::kUnavailable));

  auto listing = std::async(std::launch::async, [&] { return client_.ListStores({}); });
  server_.Start();
  EXPECT_EQ(listing.get().value().stores_size(), 1);
}

TEST_F(ClientTest, BadCredentialsAreNamedBeforeAnyCall) {
  const auto problem = [&](Options options) {
    options.address = server_.address();
    return Client::Connect(options).status().ToString();
  };
  const std::string missing = server_.directory() / "missing";
  EXPECT_THAT(problem({.tls_ca = missing}), ::testing::HasSubstr("tls_ca: cannot read"));
  EXPECT_THAT(problem({.tls_cert = missing}), ::testing::HasSubstr("both or neither"));
  EXPECT_THAT(problem({.token_file = missing}), ::testing::HasSubstr("token_file"));
  EXPECT_THAT(problem({.token = "two\nlines"}), ::testing::HasSubstr("one word"));
}

}  // namespace
}  // namespace qbound::client
