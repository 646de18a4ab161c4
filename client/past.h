#pragma once

#include <memory>
#include <span>
#include <vector>

#include "client/layout.h"
#include "server/frozen/past.h"

namespace qbound::client {

// Builds the state of one episode after another from measurements and actions, with the past values
// that the spec's `delay` and `past` ask for. Without those the state is the measurement. Callers
// pass measured() numbers for a measurement, and one for each axis for an action.
class Past {
 public:
  // The spec is one that a server has returned, so it has the axes of the past.
  explicit Past(const v1::Spec& spec)
      : layout_(std::make_shared<Layout>(spec)), state_(spec.state_size()) {}

  // How many of the state's axes are measured. They come first.
  int measured() const { return QbMeasured(&layout_->get()); }

  // Starts an episode, as if the plant had stood still under `action`, or under the action nearest
  // to zero.
  void Start(std::span<const double> measurement, std::span<const double> action = {}) {
    QbFirstState(&layout_->get(), measurement.data(), action.empty() ? nullptr : action.data(),
                 state_.data());
    guessed_ = QbPastDepth(&layout_->get());
  }

  // One step on: `action` was sent to the plant at state(), and then this was measured.
  void Advance(std::span<const double> action, std::span<const double> measurement) {
    QbNextState(&layout_->get(), action.data(), measurement.data(), state_.data());
    if (guessed_ > 0) --guessed_;
  }

  const std::vector<double>& state() const { return state_; }
  const Layout& layout() const { return *layout_; }

  // Whether state() holds no more of Start's guesses. A step from one that does is not for the log.
  bool known() const { return guessed_ == 0; }

 private:
  std::shared_ptr<const Layout> layout_;
  std::vector<double> state_;
  int guessed_ = 0;  // for so many more steps
};

}  // namespace qbound::client
