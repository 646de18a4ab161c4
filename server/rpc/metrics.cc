#include "server/rpc/metrics.h"

#include <prometheus/gauge.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <fstream>

namespace qbound {
namespace {

double ResidentBytes() {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

class Gauges {
 public:
  void Set(const std::string& name, const char* help, double value,
           const prometheus::Labels& labels = {}) {
    prometheus::BuildGauge().Name(name).Help(help).Register(registry_).Add(labels).Set(value);
  }

  void Describe(const v1::Store& store, std::optional<double> width) {
    const auto set = [&](const std::string& name, const char* help, auto value) {
      Set("qbound_store_" + name, help, static_cast<double>(value), {{"store", store.name()}});
    };
    set("ready", "1 unless loading or damaged.", store.state() == v1::Store::STATE_READY);
    set("problems", "Problems that its status lists.", store.problems_size());
    if (store.state() != v1::Store::STATE_READY) return;
    set("transitions", "Acknowledged transitions.", store.transitions());
    set("lag_transitions", "Transitions not yet learned.", store.transitions() - store.learned());
    set("refuted", "1 if its declaration is refuted.", store.guarantee() == v1::GUARANTEE_REFUTED);
    set("memory_bytes", "Charged to its budget.", store.memory_bytes());
    set("at_budget", "1 if a memory budget limits it.", store.at_budget());
    set("dropped_transitions", "Dropped by retention.", store.dropped());
    set("pins", "Pinned versions.", store.pins());
    set("pinned", "1 if a pin is live.", !store.live_pin().empty());
    set("live_is_latest", "1 if the live version is the latest.",
        store.live_version() == store.latest_version());
    // An id that changed with every plan would make a new series each time.
    if (!store.live_pin().empty()) {
      Set("qbound_store_live_pin_info", "The pin that is live.", 1,
          {{"store", store.name()}, {"pin", store.live_pin()}, {"version", store.live_version()}});
    }
    if (store.has_prediction_error()) {
      set("prediction_error", "Of recent steps: 0 is exact, 1 no better than expecting no change.",
          store.prediction_error());
    }
    const auto count = [&](const char* name, const char* help, uint64_t value) {
      auto& family = prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
      family.Add({{"store", store.name()}}).Increment(static_cast<double>(value));
    };
    count("qbound_store_baseline_queries_total", "Queries with a baseline.",
          store.baseline_queries());
    count("qbound_store_baseline_takeovers_total", "Those that it took over, outside the envelope.",
          store.baseline_takeovers());
    if (width && store.guarantee() == v1::GUARANTEE_CERTIFIED) {
      set("average_width", "Of its bounds, when last measured.", *width);
    }
  }

  std::vector<prometheus::MetricFamily> Collect() const { return registry_.Collect(); }

 private:
  prometheus::Registry registry_;
};

}  // namespace

Metrics::Metrics()
    : counts_(prometheus::BuildCounter()
                  .Name("qbound_requests_total")
                  .Help("Requests, by method and status code.")
                  .Register(calls_)),
      latencies_(prometheus::BuildHistogram()
                     .Name("qbound_request_seconds")
                     .Help("Time in the handler, by method.")
                     .Register(calls_)) {}

void Metrics::Observe(const char* method, absl::StatusCode code, Clock::duration took) {
  std::unique_lock lock(mutex_);
  auto& [count, latency] = series_[{method, code}];
  if (count == nullptr) {
    count = &counts_.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}});
    latency = &latencies_.Add({{"method", method}},
                              prometheus::Histogram::BucketBoundaries{
                                  1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 10});
  }
  lock.unlock();
  count->Increment();
  latency->Observe(std::chrono::duration<double>(took).count());
}

std::string Metrics::Expose(Registry& registry, int streams) const {
  Gauges gauges;
  for (const auto& store : registry.List()) {
    gauges.Describe(store->Describe(false), store->recent_width());
  }
  const Host& host = registry.host();
  std::error_code error;
  const auto disk = std::filesystem::space(host.directory->path(), error);
  const auto set = [&](const char* name, const char* help, auto value) {
    gauges.Set(name, help, static_cast<double>(value));
  };
  set("qbound_streams", "Open streams.", streams);
  set("qbound_queued_bytes", "Waiting for the disk.", host.queued_bytes.load());
  set("qbound_memory_bytes", "Charged to all stores.", host.prover_bytes + host.estimator_bytes);
  set("qbound_memory_budget_bytes", "For all stores.", host.options.server_memory);
  if (!error) set("qbound_disk_free_bytes", "In the data directory.", disk.available);
  set("process_resident_memory_bytes", "Resident memory.", ResidentBytes());
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(calls_.Collect()) + serializer.Serialize(gauges.Collect());
}

}  // namespace qbound
