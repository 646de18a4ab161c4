// libFuzzer targets for all that the server decodes. What a decoder accepts goes on into the
// learners and the queries. Usage: fuzz --spec|--batch|--snapshot|--export CORPUS [libFuzzer's
// flags]
#include <google/protobuf/text_format.h>

#include <fstream>
#include <iostream>

#include "client/plants/plant.h"
#include "server/bounds/prover.h"
#include "server/store/copies/export.h"
#include "server/store/inputs.h"
#include "server/store/queries/policy.h"
#include "storage/bounded_parse.h"

namespace qbound {
namespace {

constexpr size_t kFuzzBudget = 256 << 10;
constexpr int kSlices = 2;
constexpr int kSeedRows = 6;

using Bytes = std::string_view;
using stored::v1::ExportEntry;

void Require(bool holds) {
  if (!holds) std::abort();
}

// What the built-in specs leave out, as additions to that of `line`.
constexpr std::array kLineVariants{
    R"pb(reward: "-abs(next_x) - 0.1 * a^2" window: 20 retention: 100)pb",
    R"pb(reward: "terminated ? -1 : -min(sqrt(abs(x - goal)), exp(sin(a)) / 2)"
         parameters { name: "goal" min: -1 max: 1 })pb",
    R"pb(delay: 2 period: 0.1)pb",
    R"pb(past { axis: "x" steps: 2 }
         past { axis: "a" steps: 1 }
         reward: "-abs(x - x_2)")pb",
    R"pb(state {
           name: "v"
           unit: "m/s"
           envelope { min: -1 max: 1 }
         })pb",
    R"pb(mesh {
           vertices: [ 5, 3 ]
           learner: LEARNER_Q_LEARNING
           step_size: 0.5
         })pb",
    R"pb(value_slopes {
           slopes: [ 5, 0.5 ]
           value { min: -5 max: 2 }
           approximator {
             kind: KIND_SLOPED_BLOCKS
             sub_blocks: [ 2, 2 ]
           }
         })pb"};

std::vector<std::string> VariantSeeds() {
  std::vector<std::string> seeds;
  for (const char* addition : kLineVariants) {
    v1::Spec spec = plants::Find("line")->spec;
    spec.clear_assumption();
    Require(google::protobuf::TextFormat::MergeFromString(addition, &spec));
    storage::Record record;
    *record.mutable_spec() = spec;
    Require(Syllabus::From(record).ok());
    seeds.push_back(spec.SerializeAsString());
  }
  return seeds;
}

// The built-in plants with each spec that they have, and those variants of `line` that it can run.
const std::vector<plants::Plant>& Subjects() {
  static const std::vector<plants::Plant> subjects = [] {
    std::vector<plants::Plant> all = plants::All();
    std::erase_if(all, [](const plants::Plant& plant) { return plant.sense != nullptr; });
    for (const std::string& variant : VariantSeeds()) {
      plants::Plant line = *plants::Find("line");
      Require(line.spec.ParseFromString(variant));
      const bool same_axes = line.spec.state_size() == 1 && line.spec.past().empty();
      if (same_axes && line.spec.delay() == 0) all.push_back(line);
    }
    for (plants::Plant plant : plants::All()) {
      if (!plant.certifying_spec) continue;
      plant.spec = *plant.certifying_spec;
      all.push_back(plant);
    }
    return all;
  }();
  return subjects;
}

storage::Record RecordOf(const v1::Spec& spec) {
  storage::Record record;
  *record.mutable_spec() = spec;
  return record;
}

// A pair of learners, without the threads of a store.
class Learners {
 public:
  explicit Learners(std::shared_ptr<const Syllabus> syllabus)
      : syllabus_(std::move(syllabus)),
        estimator_(MakeEstimator(*syllabus_, kFuzzBudget)),
        prover_(Prover::For(syllabus_->declaration, kFuzzBudget)) {}

  // The bounds' if `bounds` and there are any, else the estimate's.
  Learner& Pick(bool bounds) {
    return bounds && prover_ ? static_cast<Learner&>(*prover_) : *estimator_;
  }

  void Learn(const storage::Batch& batch, int slices = kSlices) {
    std::vector<Transition> steps;
    for (int k = 0; k < static_cast<int>(batch.count()); ++k) {
      UnpackRow(batch, k, syllabus_->space());
      if (const auto step = syllabus_->Read(batch, k)) steps.push_back(*step);
    }
    for (Learner* learner : std::initializer_list<Learner*>{estimator_.get(), prover_.get()}) {
      if (learner == nullptr) continue;
      learner->Add(steps);
      for (int slice = 0; slice < slices && learner->Work();) ++slice;
    }
  }

  void Query() {
    const Space& space = syllabus_->space();
    View view{.syllabus = syllabus_, .estimate = estimator_->Publish()};
    if (prover_ && !prover_->conflict()) {
      view.certificate = std::make_shared<Certificate>(prover_->Publish());
    }
    v1::ActRequest request;
    Decode(Somewhere(space, 1), space, StateAxes(space), *request.mutable_state());
    for (const Axis& parameter : space.parameters) request.add_parameters(parameter.range.middle());
    for (const v1::Policy policy : {v1::POLICY_UNSPECIFIED, v1::POLICY_EXPLORE}) {
      request.set_policy(policy);
      v1::ActResponse reply;
      if (!Act(view, request, 1, reply).ok()) continue;
      Require(std::ranges::all_of(reply.action(), [](double a) { return std::isfinite(a); }));
      Require(!std::isnan(reply.value().lower()) && !std::isnan(reply.value().upper()));
    }
  }

  static Point Somewhere(const Space& space, int index) {
    Box box = space.box();
    for (Interval& range : box) {
      if (!std::isfinite(range.width())) range = {range.Clamp(-1), range.Clamp(1)};
    }
    return PointAt(space, box, EvenShares(index));
  }

 private:
  std::shared_ptr<const Syllabus> syllabus_;
  std::unique_ptr<Estimator> estimator_;
  std::unique_ptr<Prover> prover_;
};

absl::StatusOr<storage::Batch> Pack(const v1::SubmitRequest& request, const Syllabus& syllabus) {
  return PackBatch(request.transitions(), request.client_id(), request.sequence(), syllabus.space(),
                   syllabus.spec);
}

v1::SubmitRequest Simulated(const plants::Plant& plant) {
  plants::Random random(1);
  v1::SubmitRequest request;
  request.set_client_id("plant");
  request.set_sequence(1);
  while (request.transitions_size() < kSeedRows) {
    *request.add_transitions() = plant.Simulate(plant.RandomPoint(random));
  }
  return request;
}

// An input's first byte chooses among the subjects.
const plants::Plant& TakeSubject(Bytes& input) {
  const auto choice = static_cast<unsigned char>(input[0]);
  input.remove_prefix(1);
  return Subjects()[choice % Subjects().size()];
}

void FuzzSpec(Bytes input) {
  v1::Spec spec;
  if (!storage::ParseBounded(input, spec).ok()) return;
  const auto syllabus = Syllabus::From(RecordOf(spec));
  if (!syllabus.ok()) return;
  Require((*syllabus)->Matches((*syllabus)->ToRecord()));
  const Space& space = (*syllabus)->space();
  v1::SubmitRequest request;
  for (int k = 0; k < kSeedRows; ++k) {
    v1::Transition& step = *request.add_transitions();
    const Point from = Learners::Somewhere(space, k);
    Decode(from, space, StateAxes(space), *step.mutable_state());
    Decode(from, space, ActionAxes(space), *step.mutable_action());
    *step.mutable_next_state() = step.state();
    step.set_reward(0);
  }
  Learners learners(*syllabus);
  learners.Learn(Pack(request, **syllabus).value());
  learners.Query();
}

void FuzzBatch(Bytes input) {
  const auto syllabus = Syllabus::From(RecordOf(TakeSubject(input).spec)).value();
  v1::SubmitRequest request;
  if (!storage::ParseBounded(input, request).ok()) return;
  const auto batch = Pack(request, *syllabus);
  if (!batch.ok() || batch->count() == 0) return;
  Require(IsWellFormed(*batch, syllabus->space()));
  request.DiscardUnknownFields();
  for (int k = 0; k < request.transitions_size(); ++k) {
    Require(UnpackRow(*batch, k, syllabus->space()).SerializeAsString() ==
            request.transitions(k).SerializeAsString());
  }
  Learners learners(syllabus);
  learners.Learn(*batch);
  learners.Query();
}

// A learner's archive, as if it had passed its checksum.
void FuzzSnapshot(Bytes input) {
  const plants::Plant& plant = TakeSubject(input);
  const auto syllabus = Syllabus::From(RecordOf(plant.spec)).value();
  Learners learners(syllabus);
  ArchiveReader archive(input.substr(1));
  if (!learners.Pick(input[0] % 2 != 0).Load(archive)) return;
  learners.Query();
  learners.Learn(Pack(Simulated(plant), *syllabus).value(), 1);
}

// Mutations never pass a checksum, so an input that is not a file is cut into entries and framed.
void FuzzExport(Bytes input) {
  constexpr Bytes kCut = "\xff|\xff";
  std::string file(input);
  if (!input.starts_with(storage::kExportMagic)) {
    file = storage::kExportMagic;
    for (size_t begin = 0, end = 0; end < input.size(); begin = end + kCut.size()) {
      end = input.find(kCut, begin);
      ExportEntry entry;
      if (!storage::ParseBounded(input.substr(begin, end - begin), entry).ok()) return;
      file += storage::FrameExportEntry(entry);
    }
  }
  size_t sent = 0;
  storage::ExportReader reader([&]() -> std::optional<std::string> {
    if (sent >= file.size()) return std::nullopt;
    return file.substr(std::exchange(sent, sent + 100), 100);
  });
  std::vector<storage::Batch> batches;
  std::vector<StoredPin> pins;
  const auto record = ReadExport(
      reader,
      [&](storage::Batch batch) {
        batches.push_back(std::move(batch));
        return absl::OkStatus();
      },
      1 << 20, pins);
  if (!record.ok()) return;
  std::erase_if(batches, storage::IsStub);
  Learners learners(Syllabus::From(*record).value());
  for (const storage::Batch& batch : batches) learners.Learn(batch, 1);
  learners.Query();
}

// Valid inputs for `target`, from subject k.
std::vector<std::string> Seeds(Bytes target, size_t k) {
  const plants::Plant& plant = Subjects()[k];
  const std::string choice(1, static_cast<char>(k));
  if (target == "--spec") {
    std::vector<std::string> seeds = k == 0 ? VariantSeeds() : std::vector<std::string>();
    seeds.push_back(plant.spec.SerializeAsString());
    return seeds;
  }
  if (target == "--batch") return {choice + Simulated(plant).SerializeAsString()};
  const auto syllabus = Syllabus::From(RecordOf(plant.spec)).value();
  std::array<ExportEntry, 3> entries;
  *entries[0].mutable_record() = syllabus->ToRecord();
  *entries[1].mutable_batch() = Pack(Simulated(plant), *syllabus).value();
  entries[2].set_transitions(kSeedRows);
  std::vector<std::string> seeds;
  if (target == "--export") {
    seeds = {std::string(storage::kExportMagic), ""};
    for (const ExportEntry& entry : entries) {
      seeds[0] += storage::FrameExportEntry(entry);
      seeds[1] += (seeds[1].empty() ? "" : "\xff|\xff") + entry.SerializeAsString();
    }
    return seeds;
  }
  Learners learners(syllabus);
  learners.Learn(entries[1].batch(), 1000);
  for (const bool bounds : {false, true}) {
    ArchiveWriter archive;
    learners.Pick(bounds).Save(archive);
    seeds.push_back(choice + static_cast<char>(bounds) + std::move(archive).Finish());
  }
  return seeds;
}

void (*fuzz_target)(Bytes) = nullptr;

}  // namespace
}  // namespace qbound

// Chooses the target, and writes its seeds into the corpus if that is a folder.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace qbound;
  const std::map<Bytes, void (*)(Bytes)> targets{{"--spec", FuzzSpec},
                                                 {"--batch", FuzzBatch},
                                                 {"--snapshot", FuzzSnapshot},
                                                 {"--export", FuzzExport}};
  if (*argc < 3 || !targets.contains((*argv)[1])) {
    std::cerr << "usage: fuzz --spec|--batch|--snapshot|--export CORPUS [FLAG...]\n";
    std::_Exit(2);
  }
  fuzz_target = targets.at((*argv)[1]);
  google::protobuf::SetLogHandler(nullptr);
  const std::filesystem::path corpus = (*argv)[2];
  int written = 0;
  for (size_t k = 0; k < Subjects().size() && std::filesystem::is_directory(corpus); ++k) {
    for (const std::string& seed : Seeds((*argv)[1], k)) {
      std::ofstream(corpus / ("seed-" + std::to_string(written++)), std::ios::binary) << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size >= 2) qbound::fuzz_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
