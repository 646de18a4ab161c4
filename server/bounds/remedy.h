#pragma once

#include <optional>
#include <span>

#include "server/bounds/declaration.h"

namespace qbound {

// The first conflict that a fresh prover meets in `transitions`, with bounded effort.
std::optional<Conflict> FindConflict(Declaration declaration,
                                     std::span<const Transition> transitions);

// A declaration that was loosened until it explains a conflict.
struct Remedy {
  Declaration declaration;
  double change = 0;  // relative to the size of what was changed
};

// The smallest change of slopes (or failing that, of ranges), and the smallest of noise, that
// explain the conflict's evidence, each then multiplied by `excess`. Empty if no such change does.
std::optional<Remedy> RemedyBySlopes(const Declaration& declaration, const Conflict& conflict,
                                     double excess = 1);
std::optional<Remedy> RemedyByNoise(const Declaration& declaration, const Conflict& conflict,
                                    double excess = 1);

}  // namespace qbound
