// The kinds of flag that several subcommands have. An error names the flag.
#pragma once

#include <google/protobuf/repeated_field.h>
#include <CLI/App.hpp>

#include <functional>
#include <string>

#include "absl/strings/string_view.h"
#include "qbound/v1/policy.pb.h"
#include "qbound/v1/spec.pb.h"

namespace qbound::command {

using NumberField = google::protobuf::RepeatedField<double>;
using RangeField = google::protobuf::RepeatedPtrField<v1::Range>;

double ParseNumber(const std::string& flag, absl::string_view text);
// "1,2.5,-3"
NumberField ParseNumbers(const std::string& flag, absl::string_view text);
// "-1:1". Either end may be left out.
v1::Range ParseRange(const std::string& flag, absl::string_view text);

// Checks a flag's number.
CLI::Validator FromTo(double min, double max);

// Flags that parse into a field of a message.
CLI::Option* AddNumber(CLI::App& app, const std::string& flag,
                       const std::function<void(double)>& set, const std::string& help);
CLI::Option* AddNumbers(CLI::App& app, const std::string& flag, NumberField& field,
                        const std::string& help);
void AddStarts(CLI::App& app, RangeField& starts);
void AddPolicy(CLI::App& app, const std::function<void(v1::Policy)>& set);

// The flags --state and --action, or --points with a file of them.
class PointFlags {
 public:
  explicit PointFlags(CLI::App& app);
  PointFlags(const PointFlags&) = delete;
  PointFlags& operator=(const PointFlags&) = delete;

  // Fills `points` with as many as one call takes, and calls `send`, until none are left.
  void ForEachBatch(google::protobuf::RepeatedPtrField<v1::Point>& points,
                    const std::function<void()>& send) const;

 private:
  v1::Point point_;
  std::string path_;
};

}  // namespace qbound::command
