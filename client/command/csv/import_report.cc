#include "client/command/csv/import_report.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/command/stores/status.h"
#include "client/command/terminal/cells.h"
#include "client/command/terminal/text.h"

namespace qbound::command {
namespace {

std::string ColumnRoles(const csv::Plan& plan) {
  const csv::Columns& columns = plan.logs.columns;
  Table table;
  for (const Row& row : std::vector<Row>{{"state", absl::StrJoin(columns.state, ", ")},
                                         {"action", absl::StrJoin(columns.action, ", ")},
                                         {"next state", absl::StrJoin(columns.next_state, ", ")},
                                         {"reward", plan.reward},
                                         {"time", columns.time},
                                         {"episode", columns.episode},
                                         {"terminated", columns.terminated},
                                         {"truncated", columns.truncated},
                                         {"duration", columns.duration},
                                         {"inexact", columns.inexact},
                                         {"excluded", columns.excluded}}) {
    if (!row[1].empty()) table.Add(row);
  }
  return table.Text();
}

std::string IncidentNote(const std::string& path, const csv::Incidents& incidents,
                         const std::string& what) {
  if (incidents.count == 0) return "";
  return absl::StrCat(Printable(path), ": ", what, ": ", incidents.count, ", the first at line ",
                      incidents.first_line, ".\n");
}

}  // namespace

std::string DescribeImport(const csv::Plan& plan, const std::vector<csv::Contents>& contents) {
  Table files({"FILE", "READ AS", "ROWS", "EVERY", "RUNS", "TRANSITIONS", "CLIENT ID"});
  std::string notes;
  for (size_t k = 0; k < contents.size(); ++k) {
    const std::string& path = plan.logs.sources[k].path;
    const csv::Contents& file = contents[k];
    files.Add({path, file.form, absl::StrCat(file.counts.rows),
               file.step > 0 ? Number(file.step) + " s" : "-", absl::StrCat(file.counts.runs),
               absl::StrCat(file.transitions), file.parts.back().ClientId()});
    if (const uint64_t earlier = file.parts.back().first; earlier > 0) {
      absl::StrAppend(&notes, Printable(path), ": has grown. Its first ", earlier,
                      " transitions count once, and keep the client ids that they came with.\n");
    }
    if (file.inexact > 0) {
      absl::StrAppend(
          &notes, Printable(path),
          ": inexact steps, which train the estimate and bear on no bound: ", file.inexact, ".\n");
    }
    notes += IncidentNote(path, file.counts.gaps, "gaps in time, which no step crosses");
    notes +=
        IncidentNote(path, file.counts.skipped, "rows skipped as incomplete, excluded or repeated");
  }
  for (const std::string& note : plan.notes) notes += Printable(note) + "\n";
  return absl::StrCat(ColumnRoles(plan), "\n", files.Text(), notes.empty() ? "" : "\n", notes);
}

std::string DescribeChosenSpec(const v1::Spec& spec) {
  Table table({"discount", Number(spec.discount())});
  if (spec.has_period()) table.Add({"period", Number(spec.period()) + " s"});
  table.Add({"reward", spec.reward().empty() ? "as stored with each transition" : spec.reward()});
  return "The spec, which qbound update can change:\n" + table.Text() + "\n" + DescribeAxes(spec);
}

std::string FirstTransitions(const v1::Spec& spec, const csv::Contents& contents) {
  Table table(TransitionHeadings(spec));
  for (const v1::Transition& transition : contents.first_few)
    table.Add(TransitionCells(transition));
  return "The first transitions:\n" + table.Text();
}

}  // namespace qbound::command
