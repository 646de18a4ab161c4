#include <cmath>
#include <future>
#include <iostream>
#include <ranges>

#include "absl/strings/str_join.h"
#include "client/command/csv/csv.h"
#include "client/command/terminal/flags.h"
#include "client/csv/writer.h"

namespace qbound::command {
namespace {

constexpr double kLargestSlice = 1e6;

struct SliceFlags {
  std::vector<std::string> over;
  std::vector<std::string> at;
  int points = 21;
};

// The numbers that each axis takes: the states, the parameters, then the actions.
class SliceGrid {
 public:
  SliceGrid(const v1::Spec& spec, const SliceFlags& flags) {
    for (const auto& [axes, kind] : {std::pair(&spec.state(), "state"),
                                     {&spec.parameters(), "parameter"},
                                     {&spec.action(), "action"}}) {
      axes_.insert(axes_.end(), axes->begin(), axes->end());
      for (const std::string& name : csv::ColumnNames(*axes, kind)) names_.push_back(name);
    }
    levels_.resize(axes_.size());
    for (const std::string& text : flags.over) {
      const auto [i, range] = Named("--over", text);
      levels_[i] =
          Spread(i, range.empty() ? v1::Range() : ParseRange("--over", range), flags.points);
    }
    for (const std::string& text : flags.at) {
      const auto [i, number] = Named("--at", text);
      levels_[i] = {ParseNumber("--at", number)};
    }
    const auto actions = levels_.end() - spec.action_size();
    if (std::all_of(actions, levels_.end(), [](auto& levels) { return levels.empty(); })) {
      levels_.erase(actions, levels_.end());
    }
    for (size_t i = 0; i < levels_.size(); ++i) {
      if (levels_[i].empty()) levels_[i] = {Middle(i)};
      size_ *= levels_[i].size();
    }
    if (size_ > kLargestSlice) {
      throw CLI::ValidationError("--points", "that makes over a million rows; take fewer");
    }
  }

  const std::vector<std::string>& names() const { return names_; }
  size_t size() const { return static_cast<size_t>(size_); }

  // Without the actions, if the user named none.
  std::vector<double> operator[](size_t index) const {
    std::vector<double> point(levels_.size());
    for (size_t i = point.size(); i-- > 0; index /= levels_[i].size()) {
      point[i] = levels_[i][index % levels_[i].size()];
    }
    return point;
  }

 private:
  // NAME=REST as the axis and the rest.
  std::pair<size_t, std::string> Named(const std::string& flag, const std::string& text) const {
    const bool bare = std::ranges::contains(names_, text);
    const size_t equals = bare ? text.size() : std::min(text.rfind('='), text.size());
    const size_t i = std::ranges::find(names_, text.substr(0, equals)) - names_.begin();
    if (i < names_.size() && levels_[i].empty()) {
      return {i, text.substr(std::min(equals + 1, text.size()))};
    }
    throw CLI::ValidationError(flag,
                               "name each axis at most once, of " + absl::StrJoin(names_, ", "));
  }

  std::vector<double> Spread(size_t i, const v1::Range& part, int count) const {
    const v1::Axis& axis = axes_[i];
    if (!axis.values().empty()) return {axis.values().begin(), axis.values().end()};
    if (!(part.has_min() || axis.has_min()) || !(part.has_max() || axis.has_max())) {
      throw CLI::ValidationError(names_[i],
                                 "has no range; give NAME=MIN:MAX to --over, or NAME=X to --at");
    }
    std::vector<double> levels(count);
    for (int k = 0; k < count; ++k) {
      levels[k] = std::lerp(part.has_min() ? part.min() : axis.min(),
                            part.has_max() ? part.max() : axis.max(), k / (count - 1.0));
    }
    return levels;
  }

  double Middle(size_t i) const {
    const std::vector<double> levels = Spread(i, {}, 3);
    return levels[levels.size() / 2];
  }

  std::vector<v1::Axis> axes_;
  std::vector<std::string> names_;
  std::vector<std::vector<double>> levels_;
  double size_ = 1;
};

constexpr size_t kRowsAtOnce = 1024;
constexpr size_t kCallsAtOnce = 8;

using GridRow = std::vector<double>;  // the state, the parameters, and the action if there is one

// Rows with the same parameters that follow one another go in one call.
std::vector<v1::Value> ValuesAt(const client::Client& client, const v1::Store& store,
                                std::span<const GridRow> rows) {
  const int states = store.spec().state_size();
  const int given = states + store.spec().parameters_size();
  const auto same_parameters = [&](const GridRow& a, const GridRow& b) {
    return std::equal(a.begin() + states, a.begin() + given, b.begin() + states);
  };
  std::vector<v1::Value> values;
  for (const auto& run : std::views::chunk_by(rows, same_parameters)) {
    v1::EvaluateRequest query;
    query.set_store(store.name());
    query.mutable_parameters()->Assign(run[0].begin() + states, run[0].begin() + given);
    for (const GridRow& row : run) {
      v1::Point& point = *query.add_points();
      point.mutable_state()->Assign(row.begin(), row.begin() + states);
      point.mutable_action()->Assign(row.begin() + given, row.end());
    }
    values.append_range(Must(client.Evaluate(query)).values());
  }
  return values;
}

// Gives each row the policy's action, if it has none. Act takes one state, so calls overlap.
void AddActions(const client::Client& client, const v1::Store& store, std::span<GridRow> rows) {
  const int states = store.spec().state_size();
  if (std::ssize(rows[0]) > states + store.spec().parameters_size()) return;
  const auto act = [&](std::span<GridRow> part) {
    for (GridRow& row : part) {
      v1::ActRequest request;
      request.set_store(store.name());
      request.mutable_state()->Assign(row.begin(), row.begin() + states);
      request.mutable_parameters()->Assign(row.begin() + states, row.end());
      row.append_range(Must(client.Act(request)).action());
    }
  };
  std::vector<std::future<void>> calls;
  for (const auto& part : std::views::chunk(rows, kRowsAtOnce / kCallsAtOnce)) {
    calls.push_back(std::async(std::launch::async, act, std::span(part)));
  }
  for (std::future<void>& call : calls) call.get();
}

}  // namespace

void AddSlice(CLI::App& app, Session& session) {
  StoreCommand<v1::GetStoreRequest> command(
      app, "slice",
      "Write values over a grid as CSV: V* and the policy, or Q* if an action is named",
      {"qbound slice slider --over x,v > policy.csv",
       "qbound slice slider --over x=0:1,a --at v=0.2 --points 101 > q.csv"});
  const auto flags = std::make_shared<SliceFlags>();
  command.flags.add_option("--over", flags->over, "The axes that vary, over their range or a part")
      ->type_name("NAME[=MIN:MAX],...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->required();
  command.flags.add_option("--at", flags->at, "Where the others are held. Default: in the middle")
      ->type_name("NAME=X,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.flags.add_option("--points", flags->points, "On each axis that varies")
      ->check(FromTo(2, kLargestSlice))
      ->capture_default_str();
  command.OnRun([&session, flags](auto& request) {
    const v1::Store store = session.GetStore(request.store());
    const SliceGrid grid(store.spec(), *flags);
    csv::Writer out(std::cout);
    for (size_t first = 0; first < grid.size(); first += kRowsAtOnce) {
      std::vector<GridRow> rows;
      for (size_t k = first; k < std::min(first + kRowsAtOnce, grid.size()); ++k)
        rows.push_back(grid[k]);
      const std::vector<v1::Value> values = ValuesAt(session.client(), store, rows);
      AddActions(session.client(), store, rows);
      if (first == 0) out.Texts(grid.names()).Text("lower").Text("estimate").Text("upper").EndRow();
      for (const auto& [row, value] : std::views::zip(rows, values)) {
        out.Numbers(row).NumberIf(value.has_lower(), value.lower());
        out.NumberIf(value.has_estimate(), value.estimate());
        out.NumberIf(value.has_upper(), value.upper()).EndRow();
      }
    }
  });
}

}  // namespace qbound::command
