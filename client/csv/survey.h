#pragma once

#include <string>
#include <vector>

#include "client/csv/logs.h"
#include "qbound/v1/spec.pb.h"

namespace qbound::csv {

// Reads the logs through, and proposes the ranges, units, period and discount that `declared` may
// leave open. Its axes are those of the columns. `notes` gets the reason for the period, and
// `warnings` what makes the logs unfit to learn from.
v1::Spec Survey(const Logs& logs, const v1::Spec& declared, const OnProgress& on_progress,
                std::vector<std::string>& notes, std::vector<std::string>& warnings);

}  // namespace qbound::csv
