#pragma once

#include <optional>

#include "client/command/session.h"
#include "client/controller.h"
#include "client/past.h"
#include "client/plants/rig.h"
#include "server/expression/expression.h"

namespace qbound::command {

// How a simulator is connected to its store.
struct Wiring {
  plants::Flaws flaws;
  // The share of replies that are lost. The baseline then acts, or without one the last action.
  double drop = 0;
  // Of the linear controller that is already there, if there is one.
  plants::Vector baseline_gains;
  plants::Vector max_deviation;
  plants::Vector max_change;
  // Each holds for an equal part of an episode. By default the middle of each parameter's range.
  std::vector<plants::Vector> parameters;
};

// A simulator under a store's policy. The plant has the spec as the server returned it.
class ClosedLoop {
 public:
  struct Turn {
    v1::Transition transition;  // with the action that was applied, and the store's reward
    bool known = true;          // its past values really occurred
    v1::ActResponse reply;
    bool dropped = false;
  };

  // `request` has the store, the policy and the version. Without one the baseline acts alone.
  ClosedLoop(Session& session, const plants::Plant& plant, Wiring wiring,
             std::optional<v1::ActRequest> request);

  // Begins an episode of so many steps.
  void Reset(uint64_t seed, int steps, const plants::Vector& start = {});
  bool over() const { return step_ >= steps_; }
  Turn Step();

  const plants::Rig& rig() const { return rig_; }
  client::Controller& controller() { return controller_; }

 private:
  plants::Vector Parameters() const;
  v1::ActResponse Ask(const plants::Vector& baseline);
  double Reward(const v1::Transition& step) const;

  const v1::Spec& spec_;
  const Wiring wiring_;
  const std::optional<v1::ActRequest> request_;
  const client::Duration timeout_;
  std::optional<Expression> reward_;
  plants::Rig rig_;
  client::Past past_;
  client::Controller controller_;
  plants::Random losses_;
  plants::Vector action_;  // the last one
  int step_ = 0;
  int steps_ = 0;
};

}  // namespace qbound::command
