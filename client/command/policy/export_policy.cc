// qbound export-policy: a policy as one C file, and a report on what it asks of a device.
#include <google/protobuf/struct.pb.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/command/session.h"
#include "client/command/terminal/flags.h"
#include "client/command/terminal/text.h"
#include "client/export/c_file.h"
#include "client/export/comparison.h"
#include "client/export/cost.h"

namespace qbound::command {
namespace {

constexpr int kComparedStates = 200;

struct ExportFlags {
  std::string file;
  std::string name;
};

// The same findings for people and for scripts.
struct ExportReport {
  void Set(const std::string& key, double number) {
    (*fields.mutable_fields())[key].set_number_value(number);
  }
  void Set(const std::string& key, const std::string& text) {
    (*fields.mutable_fields())[key].set_string_value(text);
  }

  Table table;
  google::protobuf::Struct fields;
};

using Frozen = std::shared_ptr<const client::FrozenPolicy>;

Frozen FetchPolicy(Session& session, v1::GetPolicyRequest request, uint64_t max_image_bytes) {
  request.set_max_bytes(max_image_bytes);
  return Must(client::FrozenPolicy::From(
      Must(session.client().Call<v1::GetPolicyResponse>(request, client::Client::Effort::kLong))));
}

// The full policy and the one within the limit, which are the same if that fits.
std::pair<Frozen, Frozen> FetchPolicies(Session& session, const v1::GetPolicyRequest& request) {
  for (int attempt = 0; attempt < 5; ++attempt) {
    const Frozen full = FetchPolicy(session, request, 0);
    const uint64_t limit = request.max_bytes();
    if (limit == 0 || exported::CostOf(*full).table_bytes <= limit) return {full, full};
    const uint64_t layout = exported::LayoutBytes(full->layout());
    const Frozen small = FetchPolicy(session, request, limit > layout ? limit - layout : 1);
    if (small->version() == full->version()) return {full, small};
  }
  throw std::runtime_error("the policy keeps changing; pin a version, and name it by --version");
}

void ReportCost(const client::FrozenPolicy& policy, ExportReport& report) {
  const exported::Cost cost = exported::CostOf(policy);
  report.table.Add({"tables", absl::StrCat(cost.table_bytes, " bytes, constant")});
  report.table.Add({"stack", absl::StrCat("about ", cost.stack_bytes, " bytes")});
  report.table.Add(
      {"a call", absl::StrCat("at most ", cost.operations, " floating-point operations")});
  report.Set("tableBytes", cost.table_bytes);
  report.Set("stackBytes", cost.stack_bytes);
  report.Set("operations", cost.operations);
}

void ReportShrinking(const client::FrozenPolicy& full, const client::FrozenPolicy& small,
                     const std::vector<exported::Start>& starts, ExportReport& report) {
  const exported::Comparison found = exported::Compare(full.policy(), small.policy(), starts);
  const uint64_t full_bytes = exported::CostOf(full).table_bytes;
  report.table.Add({"size limit",
                    absl::StrFormat("shrunk from %d bytes. At %d states amid the data:", full_bytes,
                                    starts.size())});
  report.table.Add(
      {"", absl::StrFormat("the action moves by %.1f%% of its range on average, and "
                           "%.1f%% at most;",
                           100 * found.mean_difference, 100 * found.largest_difference)});
  report.table.Add(
      {"", absl::StrCat("on the learned model the mean return goes from ",
                        Number(found.full_return), " to ", Number(found.small_return))});
  report.Set("fullTableBytes", full_bytes);
  report.Set("meanActionDifference", found.mean_difference);
  report.Set("largestActionDifference", found.largest_difference);
  report.Set("fullReturn", found.full_return);
  report.Set("return", found.small_return);
}

// The file has no bounds. Where they rule out the estimate's action, the server takes another.
void ReportBounds(Session& session, const v1::GetPolicyRequest& source,
                  const client::FrozenPolicy& full, const std::vector<exported::Start>& starts,
                  ExportReport& report) {
  v1::ActRequest request;
  request.set_store(source.store());
  request.set_version(source.version());
  int asked = 0;
  int overruled = 0;
  for (const exported::Start& start : starts) {
    std::vector<double> state(full.layout().states);
    for (size_t i = 0; i < state.size(); ++i)
      state[i] = QbDecode(&full.layout().state[i], start[i]);
    request.mutable_state()->Assign(state.begin(), state.end());
    const v1::ActResponse reply = Must(session.client().Act(request));
    if (reply.guarantee() != v1::GUARANTEE_CERTIFIED) return;
    if (reply.version() != full.version()) break;
    const client::Answer answer = Must(full.Act({state}));
    overruled += std::ranges::equal(answer.action(), reply.action()) ? 0 : 1;
    ++asked;
  }
  report.table.Add({"bounds", absl::StrFormat("not in the file. At %d of %d states amid the data "
                                              "they make the server act otherwise",
                                              overruled, asked)});
  report.Set("overruledStates", overruled);
  report.Set("askedStates", asked);
}

// Replaces no file but an earlier export, and that only by a whole one.
void WriteCFile(const std::string& path, const std::string& text) {
  std::string start(exported::kFirstWords.size(), '\0');
  if (std::filesystem::exists(path) &&
      (!std::filesystem::is_regular_file(path) ||
       !std::ifstream(path).read(start.data(), start.size()) || start != exported::kFirstWords)) {
    throw std::runtime_error(path + " exists and is no exported policy; name another file");
  }
  const std::string partial = path + ".partial";
  std::ofstream file(partial, std::ios::binary);
  file << text;
  file.close();
  if (!file) {
    std::filesystem::remove(partial);
    throw std::runtime_error("cannot write the file " + path);
  }
  std::filesystem::rename(partial, path);
}

void ExportPolicy(Session& session, const v1::GetPolicyRequest& request, ExportFlags flags) {
  if (flags.name.empty()) flags.name = exported::NameFor(request.store());
  if (flags.file.empty()) flags.file = flags.name + "_policy.c";
  const auto [full, policy] = FetchPolicies(session, request);
  const bool shrunk = policy != full;
  const std::string version =
      shrunk ? absl::StrCat(full->version(), "/", request.max_bytes()) : full->version();

  ExportReport report;
  for (const auto& [key, text] :
       {std::pair("file", flags.file), {"name", flags.name}, {"version", version}}) {
    report.table.Add({key, text});
    report.Set(key, text);
  }
  ReportCost(*policy, report);
  const auto starts = exported::CoveredStates(full->policy(), kComparedStates);
  if (shrunk) ReportShrinking(*full, *policy, starts, report);
  const v1::Spec& spec = full->spec();
  if (spec.assumption_case() != v1::Spec::ASSUMPTION_NOT_SET && spec.parameters().empty()) {
    ReportBounds(session, request, *full, starts, report);
  }

  const std::string text = exported::CFile(*policy, {request.store(), version, flags.name});
  if (flags.file == "-") {
    if (!(std::cout << text << std::flush)) throw std::runtime_error("cannot write the output");
    std::cerr << (session.json() ? JsonLine(report.fields) : report.table.Text());
    return;
  }
  WriteCFile(flags.file, text);
  session.Print(report.fields, report.table.Text());
}

}  // namespace

void AddExportPolicyCommand(CLI::App& app, Session& session) {
  StoreCommand<v1::GetPolicyRequest> command(
      app, "export-policy", "Write a store's policy as one C file, for a device",
      {"qbound export-policy cart", "qbound export-policy cart -o cart.c --max-bytes 32KiB"});
  const auto flags = std::make_shared<ExportFlags>();
  command.flags
      .add_option("-o,--output", flags->file, "Default NAME_policy.c; - is standard output")
      ->type_name("FILE");
  command.flags.add_option("--name", flags->name, "Begins the C names. Default the store's")
      ->type_name("NAME")
      ->check([](const std::string& name) {
        return exported::IsName(name) ? "" : "give a letter, then letters, digits or underscores";
      });
  command.flags.add_option("--version", *command.request->mutable_version(),
                           "A pinned version, or latest. Default the live one");
  command.flags
      .add_option_function<uint64_t>(
          "--max-bytes", [request = command.request](uint64_t n) { request->set_max_bytes(n); },
          "Make the policy coarser until its tables fit, such as 32KiB. The code comes on top")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->check(FromTo(1, 1e15))
      ->type_name("SIZE");
  command.OnRun([&session, flags](auto& request) { ExportPolicy(session, request, *flags); });
}

}  // namespace qbound::command
