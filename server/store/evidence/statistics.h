#pragma once

namespace qbound {

// The Clopper-Pearson upper bound on the chance of an event that was seen in so many of independent
// trials: the p at which P(at most `events` | p) = 1 - confidence.
double ChanceAtMost(int events, int trials, double confidence);

}  // namespace qbound
