#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/controller.h"
#include "client/past.h"

namespace qbound::client {

struct LoopOptions {
  // For each action axis, how far from the baseline an action may lie. 0 only watches, and infinity
  // allows any action. Required.
  std::vector<double> max_deviation;
  // Optional, and likewise: how far from the action before it.
  std::vector<double> max_change;
  // A later reply is dropped.
  Duration timeout = std::chrono::milliseconds(100);
  v1::Policy policy = v1::POLICY_UNSPECIFIED;
  // As in ActRequest.
  std::string version;
  BufferOptions buffer;
};

// What a step brought, besides the next measurement.
struct Outcome {
  // Required, unless the spec has a reward expression.
  std::optional<double> reward;
  bool terminated = false;
  // If not the spec's period.
  std::optional<double> duration;
  // If the plant was sent another action than Act gave.
  std::span<const double> applied;
};

// A Controller that runs a plant beside the plant's own controller. It keeps the past values and
// the last action, and logs each step. Call Start for each episode, and then Act and Observe in
// turn, from one thread at a time.
class Loop {
 public:
  // Reads the store's spec.
  static absl::StatusOr<std::unique_ptr<Loop>> Open(const Client& client, const std::string& store,
                                                    LoopOptions options);

  // A measurement leaves out the axes of the past. `action` is the one in force, if that is known;
  // without it, max_change does not hold for the first step.
  absl::Status Start(std::span<const double> measurement, std::span<const double> action = {});

  // Without a reply in time the action is the baseline, or as near to it as max_change allows;
  // max_deviation and the envelope win over that. After bad input it is likewise, and always within
  // its range: see QbFallback.
  Decision Act(std::span<const double> baseline, std::span<const double> parameters = {});

  // Logs the step since Act, unless some of its past values lie before Start. A step that the store
  // would refuse is left out with an error, and the loop goes on.
  absl::Status Observe(std::span<const double> measurement, const Outcome& outcome = {});

  // As Controller's.
  absl::Status Flush(Duration timeout = std::chrono::seconds(30)) {
    return controller_.Flush(timeout);
  }

  // With the past values.
  const std::vector<double>& state() const { return past_.state(); }

 private:
  enum class Due { kStart, kAct, kObserve };

  Loop(const Client& client, const std::string& store, const v1::Spec& spec, LoopOptions options);

  const QbLayout& layout() const { return past_.layout().get(); }
  std::vector<double> Fallback(std::span<const double> baseline) const;
  Decision Ask(std::span<const double> baseline, std::span<const double> parameters);

  const LoopOptions options_;
  const bool needs_reward_;
  Past past_;
  std::vector<double> action_;  // the last one; empty if there is none
  Due due_ = Due::kStart;
  Controller controller_;
};

}  // namespace qbound::client
