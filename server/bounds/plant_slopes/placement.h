#pragma once

#include "server/bounds/samples.h"
#include "server/space/box.h"

// Where a box of inputs is halved, and where its sample belongs. The prover and Suggest must agree
// on this, so that suggested points arrive where they were meant to.

namespace qbound {

// The axis to halve next, of `axes`: a discrete one while it mixes values, else the longest by
// sensitivity. -1 if they span a single point.
int NextAxis(const Space& space, const Box& inputs, const Point& sensitivity, Axes axes);

// The best place for an anchor: the centre, but at the end of an action axis if the box touches
// just one. Best actions often saturate, and then that one sample serves both bounds exactly.
Point Ideal(const Space& space, const Box& inputs);

// Whether `anchor` is a sample from within `inputs`, as opposed to one inherited from a larger box.
bool IsOwn(const Space& space, const Samples& samples, int anchor, const Box& inputs);

}  // namespace qbound
