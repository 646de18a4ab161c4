#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "client/client.h"
#include "client/plants/plant.h"
#include "server/space/interval.h"
#include "tests/support/server_process.h"

namespace qbound::testing {

using plants::Random;
using plants::Vector;
using Points = std::vector<v1::Point>;
using Simulator = std::function<v1::Transition(const v1::Point&)>;
// Contains the true value at a point.
using Truth = std::function<Interval(const v1::Point&)>;

// A message from its text format, for whichever type the call needs.
struct Text {
  std::string text;

  template <typename Message>
    requires std::derived_from<Message, google::protobuf::Message>
  operator Message() const {  // NOLINT(google-explicit-constructor)
    Message message;
    if (!google::protobuf::TextFormat::ParseFromString(text, &message))
      throw std::runtime_error(text);
    return message;
  }
};

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

MATCHER_P2(FailsWith, code, words, "") {
  *result_listener << arg.status();
  return arg.status().code() == code && arg.status().message().find(words) != std::string::npos;
}

double Uniform(Random& random, double lo, double hi);
v1::Point PointOf(const Vector& state, const Vector& action);
Points RandomPoints(const v1::Spec& spec, int count, Random& random);
Points WithoutActions(Points points);
const plants::Plant& Builtin(const char* name);
Simulator SimulatorOf(const char* name);

// Q* and V* of `line` in closed form.
Interval LineTruth(const v1::Point& point);

// A real server, with shorthands for the calls on one store at a time.
class Session : public ::testing::Test {
 protected:
  Session();

  // Makes it the current store.
  v1::Store Create(const std::string& store, const v1::Spec& spec);
  v1::Store Update(const v1::Spec& spec);
  v1::Store Get();
  v1::Store Settle();

  absl::StatusOr<v1::SubmitResponse> Submit(const std::vector<v1::Transition>& transitions);
  // Submits a step from each point, and settles.
  v1::Store Feed(const Points& points, const Simulator& simulate);
  // The same from suggested points, `batch` at a time.
  v1::Store Train(int total, int batch, const Simulator& simulate,
                  const std::vector<v1::Range>& starts = {});

  Points Suggest(int count, const std::vector<v1::Range>& starts = {});
  v1::EvaluateResponse Evaluate(const Points& points);
  absl::StatusOr<v1::ActResponse> Act(const Vector& state, v1::Policy policy,
                                      const std::string& more = "");
  double MeanWidth(const Points& points);
  // How many of the points have bounds that exclude the truth. `seen` are the points as they are
  // reported to the server.
  int Misses(const Points& points, const Truth& truth, const Points& seen = {});

  // A request with the current store's name and the fields in `more`.
  Text Request(const std::string& more = "") const { return {"store: '" + store_ + "' " + more}; }

  ServerProcess server_;
  client::Client client_;
  std::string store_;
  Random random_{1};
};

}  // namespace qbound::testing
