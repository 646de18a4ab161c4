#include "client/command/learning/model.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/command/terminal/cells.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/text.h"
#include "qbound/v1/model.pb.h"

namespace qbound::command {
namespace {

std::string AsPercent(double share) { return absl::StrFormat("%.0f%%", 100 * share); }
std::string Roughly(double error) { return absl::StrFormat("%.3g", error); }

std::string FitReport(const Row& names, const v1::DiagnoseResponse& report) {
  if (report.fits().empty()) return "";
  Table table({"  STATE", "MODEL", "\"NO CHANGE\"", "RATIO"});
  for (const v1::AxisFit& fit : report.fits()) {
    table.Add({"  " + names[fit.axis()], Roughly(fit.error()), Roughly(fit.no_change_error()),
               fit.no_change_error() > 0
                   ? absl::StrFormat("%.2f", fit.error() / fit.no_change_error())
                   : "-"});
  }
  return absl::StrCat("Prediction: RMS error one step ahead, over ", report.held_out(),
                      " transitions in held-out stretches\n", table.Text(), "\n");
}

std::string CoverageReport(const Row& names, const v1::DiagnoseResponse& report) {
  Table table({"  AXIS", "SEEN", "OF ITS RANGE"});
  for (int i = 0; i < report.coverage_size(); ++i) {
    const v1::AxisCoverage& axis = report.coverage(i);
    table.Add({"  " + names[i], Number(axis.seen().min()) + " to " + Number(axis.seen().max()),
               AsPercent(axis.share())});
  }
  return absl::StrCat("Coverage: ", report.examined(), " transitions reach ",
                      AsPercent(report.covered()), " of the box of states, in ", report.cells(),
                      " cells\n", table.Text());
}

std::string EffectReport(const Row& names, const v1::DiagnoseResponse& report) {
  if (report.effects().empty()) return "";
  Table table({"  ACTION", "SHOWS", "MOST ON", "ERROR WITH IT", "WITHOUT"});
  auto name = names.end() - report.effects_size();
  for (const v1::ActionEffect& effect : report.effects()) {
    table.Add({"  " + *name++, effect.shown() ? "yes" : "NO", names[effect.state_axis()],
               Roughly(effect.error()), Roughly(effect.error_without())});
  }
  return "\nEffect of the action\n" + table.Text();
}

void PrintPredictions(Session& session, const v1::PredictRequest& request) {
  const auto response = Must(session.client().Call<v1::PredictResponse>(request));
  if (session.json()) return session.Print(response, "");
  const v1::Spec spec = session.GetStore(request.store()).spec();
  Row headings = PointHeadings(spec);
  AppendNames(headings, spec.state(), "next ");
  Table table(headings);
  for (int k = 0; k < response.predictions_size(); ++k) {
    Row row;
    AppendNumbers(row, request.points(k).state());
    AppendNumbers(row, request.points(k).action());
    AppendNumbers(row, response.predictions(k).next_state());
    table.Add(std::move(row));
  }
  std::cout << table.Text();
}

}  // namespace

void PrintDiagnosis(Session& session, const v1::Store& store) {
  v1::DiagnoseRequest request;
  request.set_store(store.name());
  const auto report =
      Must(session.client().Call<v1::DiagnoseResponse>(request, client::Client::Effort::kLong));
  const Row names = PointHeadings(store.spec());
  std::string text =
      FitReport(names, report) + CoverageReport(names, report) + EffectReport(names, report);
  for (const std::string& warning : report.warnings())
    text += "\nWARNING: " + Printable(warning) + "\n";
  session.Print(report, text);
}

void AddDiagnose(CLI::App& app, Session& session) {
  StoreCommand<v1::GetStoreRequest> command(
      app, "diagnose", "Test the model on held-out data, and show what the data cover",
      {"qbound diagnose rig",
       "qbound diagnose rig --json   also has predicted and measured traces"});
  command.OnRun(
      [&session](auto& request) { PrintDiagnosis(session, session.GetStore(request.store())); });
}

void AddPredict(CLI::App& app, Session& session) {
  StoreCommand<v1::PredictRequest> command(
      app, "predict", "Show the next state that the model expects",
      {"qbound predict rig --state 35 --action 80",
       "qbound predict rig --points points.jsonl --duration 60"});
  AddNumber(
      command.flags, "--duration",
      [request = command.request](double seconds) { request->set_duration(seconds); },
      "Seconds ahead. Default: one period");
  const auto points = std::make_shared<PointFlags>(command.flags);
  command.OnRun([&session, points](auto& request) {
    points->ForEachBatch(*request.mutable_points(), [&] { PrintPredictions(session, request); });
  });
}

}  // namespace qbound::command
