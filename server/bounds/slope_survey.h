#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/bounds/declaration.h"

namespace qbound {

struct Proposal {
  Declaration declaration;
  std::vector<std::string> caveats;
};

// Proposes plant slopes, ranges, edges and noise that explain `transitions`, with each range
// widened by the share `margin`. It keeps the ranges, edges and noise that are already declared.
// Empty if the transitions are too few to fit a slope.
std::optional<Proposal> SurveySlopes(const Declaration& declared,
                                     std::span<const Transition> transitions, double margin);

}  // namespace qbound
