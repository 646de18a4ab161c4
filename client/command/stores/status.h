#pragma once

#include <string>

#include "qbound/v1/store.pb.h"

namespace qbound::command {

// A store for people: its figures, its axes and, if it is refuted, why and what to do.
std::string Describe(const v1::Store& store);
// Its axes alone.
std::string DescribeAxes(const v1::Spec& spec);

}  // namespace qbound::command
