#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <vector>

#include "client/client.h"
#include "client/plants/plant.h"
#include "tests/support/server_process.h"

namespace qbound::client {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

// A real server with an empty store "line". Step i is recognised in the log by its state.
class LineStore : public ::testing::Test {
 protected:
  LineStore() {
    v1::CreateStoreRequest request;
    request.set_store("line");
    *request.mutable_spec() = line_.spec;
    EXPECT_EQ(client_.CreateStore(request).status(), absl::OkStatus());
  }

  static double StateOf(int step) { return step / 1e6; }

  v1::Transition Step(int step) const {
    return line_.Simulate(std::vector{StateOf(step)}, std::vector{step % 21 / 10.0 - 1});
  }

  void ExpectLogOfSteps(int count) const {
    v1::ReadTransitionsRequest request;
    request.set_store("line");
    std::vector<double> states;
    const auto collect = [&](const v1::ReadTransitionsResponse& batch) {
      for (const v1::Transition& step : batch.transitions()) states.push_back(step.state(0));
    };
    ASSERT_EQ(client_.ReadTransitions(request, collect), absl::OkStatus());
    ASSERT_EQ(states.size(), count);
    for (int i = 0; i < count; ++i) ASSERT_EQ(states[i], StateOf(i)) << "at " << i;
  }

  // The server keeps its connections and answers nothing, until Thaw.
  void Freeze() const {
    kill(server_.pid(), SIGSTOP);
    waitpid(server_.pid(), nullptr, WUNTRACED);
  }
  void Thaw() const { kill(server_.pid(), SIGCONT); }

  const plants::Plant& line_ = *plants::Find("line");
  testing::ServerProcess server_;
  Client client_ = Client::Connect({.address = server_.address()}).value();
};

MATCHER_P(HasCode, code, "") { return arg.code() == code; }

}  // namespace qbound::client
