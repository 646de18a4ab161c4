#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/frozen/program.h"

namespace qbound {

// A letter of any script, in UTF-8, a digit or an underscore.
bool IsNameCharacter(char c);

// Arithmetic that a user wrote, over named inputs. docs/api.md lists what it may contain.
class Expression {
 public:
  // Inputs whose names are not identifiers cannot be referred to. An error is INVALID_ARGUMENT.
  static absl::StatusOr<Expression> Parse(const std::string& text,
                                          std::span<const std::string> names);

  // One input for each name. NaN or infinite where the arithmetic is undefined.
  double operator()(const double* inputs) const {
    return QbCompute(program_.data(), static_cast<int>(program_.size()), inputs);
  }

  bool Uses(int input) const;

  const std::vector<QbInstruction>& program() const { return program_; }

 private:
  std::vector<QbInstruction> program_;
};

}  // namespace qbound
