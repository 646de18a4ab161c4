#include "server/web/page_data.h"

#include <google/protobuf/util/json_util.h>

#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "server/store/diagnosis/diagnosis.h"
#include "server/store/inputs.h"
#include "server/store/limits.h"
#include "server/web/slice.h"

namespace qbound {
namespace {

using nlohmann::json;

constexpr int kMostWaiting = 8;  // half of the HTTP threads stay free for probes
constexpr std::chrono::seconds kLongestAnswer{20};
constexpr std::chrono::seconds kDiagnosisLife{30};
constexpr size_t kMostNotes = 64;
constexpr int kMostCells = 96;

json ToJson(const google::protobuf::Message& message) {
  std::string text;
  (void)google::protobuf::util::MessageToJsonString(message, &text);
  return json::parse(text);
}

std::string TextIn(const PageData::Query& query, const std::string& name) {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

// `count` numbers with commas between them, each within `range`.
absl::StatusOr<Point> NumbersIn(const PageData::Query& query, const std::string& name, int count,
                                Interval range = {-limits::kLargestNumber,
                                                  limits::kLargestNumber}) {
  const std::vector<std::string> words = absl::StrSplit(TextIn(query, name), ',');
  Point numbers{};
  bool valid = std::ssize(words) == count;
  for (int k = 0; valid && k < count; ++k) {
    valid = absl::SimpleAtod(words[k], &numbers[k]) && range.Contains(numbers[k]);
  }
  if (valid) return numbers;
  return Invalid(name,
                 absl::StrFormat("must be %d number(s) from %g to %g", count, range.lo, range.hi));
}

absl::StatusOr<Plane> PlaneIn(const PageData::Query& query, const Space& space) {
  QB_ASSIGN_OR_RETURN(const Point axes, NumbersIn(query, "axes", 2, {0, QueryAxes(space) - 1.0}));
  QB_ASSIGN_OR_RETURN(const Point ends, NumbersIn(query, "window", 4));
  QB_ASSIGN_OR_RETURN(const Point at, NumbersIn(query, "at", QueryAxes(space)));
  QB_ASSIGN_OR_RETURN(const Point cells, NumbersIn(query, "cells", 1, {1, kMostCells}));
  return Plane{.axes = {static_cast<int>(axes[0]), static_cast<int>(axes[1])},
               .window = {Interval{ends[0], ends[1]}, Interval{ends[2], ends[3]}},
               .at = at,
               .cells = static_cast<int>(cells[0])};
}

json StatusOf(const Store& store, const std::string& version) {
  const v1::Store described = store.Describe(true);
  json status = ToJson(described);
  if (described.state() != v1::Store::STATE_READY) return status;
  // A pin keeps the spec that it was learned under.
  if (const absl::StatusOr<Served> served = Serve(store, version); served.ok()) {
    status["served"] = {{"spec", ToJson(served->view->syllabus->spec)},
                        {"guarantee", v1::Guarantee_Name(served->guarantee)}};
  }
  status["widths"] = json::array();
  if (described.guarantee() != v1::GUARANTEE_CERTIFIED) return status;
  const std::shared_ptr<Study> study = store.study();
  const std::shared_ptr<const View> view = study->view();
  if (view->bounds() == nullptr) return status;
  const auto [transitions, widths] = study->widths().marks();
  for (size_t k = 0; k < widths.size() && transitions[k] < described.learned(); ++k) {
    status["widths"].push_back({transitions[k], widths[k]});
  }
  status["widths"].push_back({described.learned(), WidthHistory::Measure(*view->bounds())});
  return status;
}

absl::StatusOr<json> LogOf(Store& store, LogDigest& digest) {
  const uint64_t size = store.log()->size();
  QB_RETURN_IF_ERROR(store.Noticing(digest.CatchUp(store)));
  const int axes = store.view()->space().size();
  json sample = json::array();
  for (const Point& point : digest.sample()) {
    sample.push_back(std::vector(point.begin(), point.begin() + axes));
  }
  return json{{"read", digest.position()},
              {"complete", digest.position() >= size},
              {"returns", digest.returns().points()},
              {"rewards", digest.rewards().points()},
              {"sample", std::move(sample)}};
}

}  // namespace

absl::StatusOr<std::string> PageData::Answer(const std::string& subject, const Query& query) {
  const absl::Cleanup leave = [this] { --waiting_; };
  if (++waiting_ > kMostWaiting) return absl::UnavailableError("too many are looking; try again");
  const Cancelled late = [this, end = Clock::now() + kLongestAnswer] {
    return Clock::now() > end || registry_.host().stopping;
  };
  const auto task = std::make_shared<std::packaged_task<absl::StatusOr<std::string>()>>(
      [&]() -> absl::StatusOr<std::string> {
        QB_RETURN_IF_ERROR(GoOnUnless(late));
        QB_ASSIGN_OR_RETURN(const json data, Gather(subject, query, late));
        return data.dump(-1, ' ', false, json::error_handler_t::replace);
      });
  auto result = task->get_future();
  worker_.Post([task] { (*task)(); });
  absl::StatusOr<std::string> answer = result.get();
  if (!absl::IsCancelled(answer.status())) return answer;
  return absl::UnavailableError("the server is too busy to draw; try again");
}

absl::StatusOr<json> PageData::Gather(const std::string& subject, const Query& query,
                                      const Cancelled& cancelled) {
  if (subject == "stores") {
    json stores = json::array();
    for (const auto& store : registry_.List()) stores.push_back(ToJson(store->Describe(false)));
    return stores;
  }
  const std::string name = TextIn(query, "store");
  QB_RETURN_IF_ERROR(CheckName("store", name));
  QB_ASSIGN_OR_RETURN(const auto store, registry_.Find(name));
  if (subject == "store") return StatusOf(*store, TextIn(query, "version"));

  QB_RETURN_IF_ERROR(store->AwaitReady([] { return true; }));
  if (subject == "log") return LogOf(*store, NotesOn(*store).digest);
  if (subject == "traces") {
    Notes& notes = NotesOn(*store);
    QB_RETURN_IF_ERROR(Rediagnose(*store, notes, cancelled));
    json traces = ToJson(notes.diagnosis);
    traces["complete"] = notes.diagnosed == store->log()->size();
    return traces;
  }
  QB_ASSIGN_OR_RETURN(const Served served, Serve(*store, TextIn(query, "version")));
  const Space& space = served.view->space();
  if (subject == "slice") {
    QB_ASSIGN_OR_RETURN(const Plane plane, PlaneIn(query, space));
    return Slice(served, plane, cancelled);
  }
  if (subject == "band") {
    QB_ASSIGN_OR_RETURN(const Point at, NumbersIn(query, "at", QueryAxes(space)));
    return Band(served, at, cancelled);
  }
  return absl::NotFoundError("there is no such subject");
}

// It fits models, so the last one serves until the log has grown by a quarter, or for a while.
absl::Status PageData::Rediagnose(Store& store, Notes& notes, const Cancelled& cancelled) {
  const uint64_t size = store.log()->size();
  const bool recent = Clock::now() < notes.diagnosed_at + kDiagnosisLife;
  if (size <= notes.diagnosed + (recent ? notes.diagnosed / 4 : 0)) return absl::OkStatus();
  v1::DiagnoseResponse diagnosis;
  absl::Status made = Diagnose(store, cancelled, diagnosis);
  if (!made.ok() && !absl::IsFailedPrecondition(made)) return made;
  notes.diagnosis = std::move(diagnosis);
  notes.diagnosed = size;
  notes.diagnosed_at = Clock::now();
  return absl::OkStatus();
}

PageData::Notes& PageData::NotesOn(const Store& store) {
  if (notes_.size() == kMostNotes && !notes_.contains(store.number())) {
    const auto last_use = [](const auto& entry) { return entry.second.used; };
    notes_.erase(std::ranges::min_element(notes_, {}, last_use));
  }
  Notes& notes = notes_[store.number()];
  const std::shared_ptr<const Syllabus> syllabus = store.view()->syllabus;
  if (notes.syllabus.lock() != syllabus) notes = {.syllabus = syllabus};
  notes.used = Clock::now();
  return notes;
}

}  // namespace qbound
