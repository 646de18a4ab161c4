#pragma once

#include "client/csv/logs.h"
#include "qbound/v1/spec.pb.h"

namespace qbound::csv {

// Throws if a file gives an axis another unit than `known` does, or than a file before it.
void CheckUnits(const Logs& logs, v1::Spec known);

}  // namespace qbound::csv
