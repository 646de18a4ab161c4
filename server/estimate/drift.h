#pragma once

#include <span>
#include <vector>

#include "server/estimate/frame.h"
#include "server/estimate/sparse_fit.h"

// Following a plant that changes. A window that was spent at a set-point shows how the plant
// behaves there, and not what the action does. So older data are dropped only if the window can do
// without them. Otherwise they give the model its shape, and the window corrects it.

namespace qbound {

// Drops the stale samples if the others vary about as much in every direction of the inputs.
void DropStaleIfNeedless(const Draft& draft, std::vector<Sample>& samples);

// The rows as if all were of today: without the linear function by which each age differs from the
// youngest. A fit to rows of several regimes would otherwise bend itself to tell them apart.
std::vector<Row> Rejuvenate(const Draft& draft, std::vector<Row> rows);

// Adds to a formula the linear function that best explains what it left over in the window.
void CorrectForDrift(const Draft& draft, std::span<const Row> residuals, Formula& formula);

}  // namespace qbound
