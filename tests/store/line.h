// The `line` plant as a source of batches that can be recognised again, and of known values.
#pragma once

#include <map>
#include <string>

#include "qbound/v1/learning.pb.h"
#include "qbound/v1/log.pb.h"
#include "qbound/v1/policy.pb.h"
#include "tests/storage/scratch.h"

namespace qbound::testing {

// True for every `steepness` from 1 up. With 0.001, any few transitions refute it.
v1::Spec LineSpec(double steepness = 1);
inline v1::Spec FalseLineSpec() { return LineSpec(0.001); }

inline constexpr int kLineBatch = 5;

// Random transitions that depend on the client and the sequence alone.
v1::SubmitRequest LineBatch(const std::string& store, const std::string& client, uint64_t sequence,
                            int count = kLineBatch);

v1::EvaluateRequest LinePoints(const std::string& store, int count = 200);
// Whether the reply is certified, and each of its intervals has the closed form of Q* in it.
::testing::AssertionResult ContainsLineValues(const v1::EvaluateRequest& request,
                                              const v1::EvaluateResponse& reply);

// Reads a log of such batches, and fails the test unless each client's come once each, in order,
// and exactly as sent.
class LineAudit {
 public:
  bool operator()(const v1::ReadTransitionsResponse& batch);

  std::map<std::string, uint64_t> last;  // sequence, by client
  uint64_t transitions = 0;
};

// Waits for up to a minute.
bool Eventually(const std::function<bool()>& condition);

}  // namespace qbound::testing
