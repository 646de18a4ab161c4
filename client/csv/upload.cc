#include "client/csv/upload.h"

#include <future>

#include "absl/strings/str_format.h"
#include "client/csv/transitions.h"

namespace qbound::csv {
namespace {

constexpr int kBatchSize = 20'000;  // a file that is imported again must be cut in the same places
constexpr size_t kFirstFew = 5;

Contents InspectFile(const Plan& plan, size_t file, const KnownParts& known,
                     const OnProgress& on_progress) {
  Contents contents;
  RunningHash hash;
  const Rows rows = ReadTransitions(plan, file, on_progress, [&](const v1::Transition& step) {
    if (contents.transitions++ < kFirstFew) contents.first_few.push_back(step);
    contents.inexact += step.inexact() ? 1 : 0;
    hash.Add(step);
    if (hash.count() % kBatchSize == 0 || known.HasBorderAt(hash.count())) {
      contents.hashes[hash.count()] = hash.value();
    }
  });
  contents.form = rows.sheet().Describe();
  contents.step = Seconds(rows.step());
  contents.counts = rows.counts();
  contents.hashes[hash.count()] = hash.value();
  contents.parts = known.Cut(contents.hashes);
  if (contents.transitions > 0) return contents;
  throw std::runtime_error(
      absl::StrFormat("%s gives no transition: its %d rows form %d runs, none of them long enough "
                      "for a step. Check --period, --max-gap and --episode, or leave it out",
                      plan.logs.sources[file].path, rows.counts().rows, rows.counts().runs));
}

// Submits one batch while the next is filled.
class Sender {
 public:
  Sender(const client::Client& client, const std::string& store) : client_(client) {
    filling_.set_store(store);
    sending_.set_store(store);
  }

  void Add(const v1::Transition& step) { *filling_.add_transitions() = step; }

  void Send(const std::string& client_id, uint64_t sequence) {
    Await();
    filling_.Swap(&sending_);
    filling_.clear_transitions();
    sending_.set_client_id(client_id);
    sending_.set_sequence(sequence);
    reply_ = std::async(std::launch::async, [this] { return client_.Submit(sending_); });
  }

  // Returns the store's total.
  uint64_t Await() {
    if (!reply_.valid()) return 0;
    const absl::StatusOr<v1::SubmitResponse> reply = reply_.get();
    if (reply.ok()) return reply->transitions();
    throw std::runtime_error(reply.status().ToString() +
                             "\nThe import may have stopped part-way. The same command completes "
                             "it, and counts nothing twice.");
  }

 private:
  const client::Client& client_;
  v1::SubmitRequest filling_;
  v1::SubmitRequest sending_;
  std::future<absl::StatusOr<v1::SubmitResponse>> reply_;  // last, as its destructor waits
};

// Known parts are sent too. The server drops what it has, and so one that was broken off is
// completed.
void SendFile(const Plan& plan, size_t file, const Contents& seen, const std::string& store,
              const OnProgress& on_progress, Sender& sender) {
  auto part = seen.parts.begin();
  const auto fail = [&] {
    throw std::runtime_error(absl::StrFormat(
        "%s was rewritten during the import. To drop what was stored of it: qbound exclude %s "
        "--client-id %s",
        plan.logs.sources[file].path, store, seen.parts.back().ClientId()));
  };
  RunningHash hash;
  uint64_t sequence = 0;
  ReadTransitions(plan, file, on_progress, [&](const v1::Transition& step) {
    if (part == seen.parts.end()) fail();
    sender.Add(step);
    hash.Add(step);
    if (hash.count() % kBatchSize != 0 && hash.count() != part->end) return;
    if (hash.value() != seen.hashes.at(hash.count())) fail();
    sender.Send(part->ClientId(), ++sequence);
    if (hash.count() != part->end) return;
    ++part;
    sequence = 0;
  });
  if (part != seen.parts.end()) fail();
}

}  // namespace

KnownParts AskForParts(const client::Client& client, const std::string& store) {
  KnownParts known;
  v1::ListClientsRequest request;
  request.set_store(store);
  request.set_after("import-");
  while (request.after().starts_with("import-")) {
    const auto reply = client.Call<v1::ListClientsResponse>(request);
    if (!reply.ok()) throw std::runtime_error(reply.status().ToString());
    for (const std::string& id : reply->client_ids()) known.AddClient(id);
    request.set_after(reply->client_ids().empty() ? "" : *reply->client_ids().rbegin());
  }
  return known;
}

std::vector<Contents> Inspect(const Plan& plan, KnownParts known, const OnProgress& on_progress) {
  std::vector<Contents> all(plan.logs.sources.size());
  for (size_t file = 0; file < all.size(); ++file) {
    all[file] = InspectFile(plan, file, known, on_progress);
    for (const Part& part : all[file].parts) known.Add(part);
  }
  return all;
}

uint64_t Upload(const Plan& plan, const std::vector<Contents>& contents,
                const client::Client& client, const std::string& store,
                const OnProgress& on_progress) {
  Sender sender(client, store);
  for (size_t file = 0; file < contents.size(); ++file) {
    SendFile(plan, file, contents[file], store, on_progress, sender);
  }
  return sender.Await();
}

}  // namespace qbound::csv
