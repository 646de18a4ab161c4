#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "tests/e2e/session.h"

namespace qbound::testing {
namespace {

using ::testing::HasSubstr;
using Readme = Session;

// The README's shell blocks that begin with grpcurl.
std::string GrpcurlExamples() {
  std::ifstream readme(QBOUND_README);
  std::string script;
  bool inside = false;
  for (std::string line, previous; std::getline(readme, line); previous = line) {
    inside =
        line != "```" && (inside || (previous == "```sh" && absl::StartsWith(line, "grpcurl")));
    if (inside) script += line + "\n";
  }
  return script;
}

TEST_F(Readme, ItsGrpcurlExamplesRunAsWritten) {
  const auto script = server_.directory() / "examples.sh";
  std::ofstream(script) << absl::StrReplaceAll(GrpcurlExamples(),
                                               {{"127.0.0.1:7340", server_.address()}});
  // NOLINTNEXTLINE(bugprone-command-processor): the examples are for a shell
  FILE* shell = popen(("bash -e " + script.string() + " 2>&1").c_str(), "r");
  std::string output(1 << 16, '\0');
  output.resize(std::fread(output.data(), 1, output.size(), shell));
  const int status = pclose(shell);
  if (WEXITSTATUS(status) == 127) GTEST_SKIP() << "grpcurl is not on PATH; ./run test installs it";
  EXPECT_EQ(status, 0) << output;
  for (const char* words : {"qbound.v1.PolicyService", "SERVING", "regretBound",
                            "GUARANTEE_CERTIFIED", "averageWidth"}) {
    EXPECT_THAT(output, HasSubstr(words));
  }
  store_ = "line";
  EXPECT_EQ(Get().transitions(), 2);
}

}  // namespace
}  // namespace qbound::testing
