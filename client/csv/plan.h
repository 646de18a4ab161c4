#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/csv/logs.h"
#include "qbound/v1/spec.pb.h"

namespace qbound::csv {

// What the user asks of an import. All but the files may be left out.
struct Request {
  std::vector<std::string> files;
  // Its axes are named after their columns, and have the extents that the user declared.
  v1::Spec axes;
  // States that are angles, each with the size of a turn, or 0 to go by its unit.
  std::vector<std::pair<std::string, double>> angles;
  Columns columns;  // but for those of the axes and the extras
  std::string reward;
  RowOptions options;
  // Makes the user's other changes to a spec.
  std::function<v1::Spec(v1::Spec)> amend;
};

// A request with nothing left open.
struct Plan {
  Logs logs;
  v1::Spec spec;                   // as the store has it or will have it, with the axes of the past
  std::string reward;              // a column or an expression
  std::vector<std::string> notes;  // on what was chosen
  std::vector<std::string> warnings;
};

// `existing` is the spec of the store, if there is one. Otherwise the files are read through.
Plan MakePlan(const Request& request, const std::optional<v1::Spec>& existing,
              const OnProgress& on_progress);

}  // namespace qbound::csv
