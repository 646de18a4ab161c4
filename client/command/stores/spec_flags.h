#pragma once

#include <CLI/App.hpp>
#include <functional>
#include <string>
#include <vector>

#include "qbound/v1/spec.pb.h"

namespace qbound::command {

// "x=-1:1", "gear=1,2,3" and their like.
v1::Axis ParseAxis(const std::string& flag, const std::string& text);

// The flags of create and update: --spec gives a whole spec, and the others change parts of one.
class SpecFlags {
 public:
  explicit SpecFlags(CLI::App& app);
  SpecFlags(const SpecFlags&) = delete;
  SpecFlags& operator=(const SpecFlags&) = delete;

  bool empty() const { return edits_.empty(); }
  v1::Spec ApplyTo(v1::Spec spec) const;

 private:
  using Edit = std::function<void(v1::Spec&, const std::string& flag, const std::string& text)>;

  void Add(CLI::App& app, const std::string& flag, const std::string& form, const std::string& help,
           const Edit& edit);
  // For a flag that may be given many times.
  void AddEach(CLI::App& app, const std::string& flag, const std::string& form,
               const std::string& help, const Edit& edit);
  void AddRigFlags(CLI::App& app);
  void AddMethodFlags(CLI::App& app);
  void AddAxes(CLI::App& app, const std::string& flag, const std::string& help,
               google::protobuf::RepeatedPtrField<v1::Axis>* (v1::Spec::*axes)());

  std::function<bool()> restates_slopes_;
  // In the order in which the flags were declared, whatever their order on the command line.
  std::vector<std::function<void(v1::Spec&)>> edits_;
};

}  // namespace qbound::command
