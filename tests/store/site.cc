#include "tests/store/site.h"

#include "server/store/log/selection.h"
#include "server/store/queries/policy.h"

namespace qbound::testing {

HostOptions Site::Options() {
  return {.store_memory = 4 << 20, .snapshot_interval = std::chrono::hours(1)};
}

absl::Status Site::Submit(const v1::SubmitRequest& request) const {
  QB_ASSIGN_OR_RETURN(const auto store, Get(request.store()));
  QB_ASSIGN_OR_RETURN(storage::Batch batch,
                      store->Pack(request.transitions(), request.client_id(), request.sequence()));
  return store->journal().Write(std::move(batch)).status();
}

absl::Status Site::Update(const std::string& store, const v1::Spec& spec) const {
  QB_ASSIGN_OR_RETURN(const auto found, Get(store));
  return found->Revise([&](storage::Record& record) {
    *record.mutable_spec() = spec;
    return absl::OkStatus();
  });
}

void Site::Feed(const std::string& store, uint64_t first, uint64_t last,
                const v1::Spec& spec) const {
  if (!registry_->Find(store).ok()) Must(registry_->Create(store, spec));
  for (uint64_t sequence = first; sequence <= last; ++sequence) {
    Must(Submit(LineBatch(store, "c", sequence)));
  }
}

v1::Store Site::Settled(const std::string& store) const {
  Must((*this)[store]->Settle(Never));
  return (*this)[store]->Describe(true);
}

LineAudit Site::Audit(const std::string& store) const {
  LineAudit audit;
  Must(ReadSelection(*(*this)[store], {}, std::ref(audit)));
  return audit;
}

::testing::AssertionResult Site::Sound(const std::string& store) const {
  const v1::EvaluateRequest request = LinePoints(store);
  v1::EvaluateResponse reply;
  Must(Evaluate(*(*this)[store]->view(), request, Never, reply));
  return ContainsLineValues(request, reply);
}

std::string Site::Export(const std::string& store) const {
  std::string file;
  Must(ExportStore(*(*this)[store], [&](const std::string& chunk) {
    file += chunk;
    return true;
  }));
  return file;
}

absl::Status Site::Import(const std::string& store, const std::string& file, size_t chunk) const {
  size_t sent = 0;
  const auto next = [&]() -> std::optional<std::string> {
    if (sent >= file.size()) return std::nullopt;
    return file.substr(std::exchange(sent, sent + chunk), chunk);
  };
  return ImportStore(*registry_, store, next).status();
}

Blockade::Blockade(WorkerPool& pool, int threads) {
  const auto held = std::make_shared<std::atomic<int>>(0);
  const std::shared_future<void> lifted = lifted_.get_future();
  for (int k = 0; k < threads; ++k) {
    pool.Post([held, lifted] {
      ++*held;
      lifted.wait();
    });
  }
  EXPECT_TRUE(Eventually([&] { return *held == threads; }));
}

void Damage(const std::filesystem::path& path, const std::string& bytes) {
  std::string file = ReadFile(path);
  const size_t place = file.find(bytes);
  if (place == std::string::npos) throw std::runtime_error(path.string() + " lacks the bytes");
  file[place + bytes.size() / 2] ^= 4;
  WriteFile(path, file);
}

std::string MarkOf(uint64_t sequence) {
  const double number = LineBatch("", "c", sequence).transitions(0).state(0);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace qbound::testing
