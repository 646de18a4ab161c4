#include "server/expression/expression.h"

#include <muParser.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <numbers>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace qbound {
namespace {

constexpr size_t kLongestText = 1000;
constexpr size_t kNamesShown = 600;  // bytes

// muParser only parses. Each function is known by the code that its user data point to.
void DefineFunctions(mu::Parser& parser) {
  static std::map<std::string, int> codes{
      {"abs", kQbAbsolute},   {"sign", kQbSign}, {"sqrt", kQbSquareRoot}, {"exp", kQbExponential},
      {"log", kQbLogarithm},  {"sin", kQbSin},   {"cos", kQbCos},         {"tanh", kQbTanh},
      {"wrap", kQbWrapAngle}, {"min", kQbLeast}, {"max", kQbMost}};
  parser.ClearFun();
  parser.ClearConst();
  parser.ClearInfixOprt();
  parser.DefineInfixOprt("-", [](double x) { return -x; });
  for (auto& [name, code] : codes) {
    if (code < kQbAdd) {
      parser.DefineFunUserData(name, +[](void*, double x) { return x; }, &code);
    } else {
      parser.DefineFunUserData(name, +[](void*, double x, double) { return x; }, &code);
    }
  }
}

bool IsIdentifier(const std::string& name) {
  return !name.empty() && name.size() < 100 && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, IsNameCharacter);
}

absl::StatusOr<std::vector<QbInstruction>> Translate(const mu::SToken* token,
                                                     const double* variables) {
  static const std::map<mu::ECmdCode, int> operators{
      {mu::cmADD, kQbAdd},    {mu::cmSUB, kQbSubtract}, {mu::cmMUL, kQbMultiply},
      {mu::cmDIV, kQbDivide}, {mu::cmPOW, kQbPower},    {mu::cmLT, kQbBelow},
      {mu::cmLE, kQbAtMost},  {mu::cmGT, kQbAbove},     {mu::cmGE, kQbAtLeast},
      {mu::cmEQ, kQbEqual},   {mu::cmNEQ, kQbUnequal},  {mu::cmLAND, kQbBoth},
      {mu::cmLOR, kQbEither}, {mu::cmENDIF, kQbSelect}};
  std::vector<QbInstruction> program;
  for (; token->Cmd != mu::cmEND; ++token) {
    if (token->Cmd == mu::cmVAL) {
      program.push_back({.code = kQbPushNumber, .number = token->Val.data2});
    } else if (token->Cmd == mu::cmVAR) {
      program.push_back({kQbPushInput, static_cast<int32_t>(token->Val.ptr - variables)});
    } else if (token->Cmd == mu::cmFUNC) {
      const auto* code = static_cast<const int*>(token->Fun.cb._pUserData);
      program.push_back({code != nullptr ? *code : kQbNegate});
    } else if (operators.contains(token->Cmd)) {
      program.push_back({operators.at(token->Cmd)});
    } else if (token->Cmd != mu::cmIF && token->Cmd != mu::cmELSE) {  // both branches are computed
      return absl::InvalidArgumentError("cannot assign; compare with ==");
    }
  }
  return program;
}

absl::Status Explain(const mu::ParserError& error, const mu::Parser& parser) {
  const auto keys = [](const auto& map) {
    return absl::StrJoin(map, ", ", [](std::string* out, const auto& it) { *out += it.first; });
  };
  if (error.GetCode() != mu::ecUNASSIGNABLE_TOKEN) {
    return absl::InvalidArgumentError(absl::StrCat("cannot be read: ", error.GetMsg()));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "has '", absl::StripAsciiWhitespace(error.GetToken().substr(0, 40)),
      "', which is not known. The names are ", keys(parser.GetVar()).substr(0, kNamesShown),
      "; the functions are ", keys(parser.GetFunDef())));
}

}  // namespace

bool IsNameCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c);
}

absl::StatusOr<Expression> Expression::Parse(const std::string& text,
                                             std::span<const std::string> names) {
  if (text.size() > kLongestText) return absl::InvalidArgumentError("is over 1,000 bytes");
  if (std::ranges::any_of(text, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError("must be one line, without tabs");
  }
  static std::mutex mutex;  // muParser's parsers share a locale
  const std::lock_guard lock(mutex);
  mu::Parser parser;
  std::vector<double> variables(names.size());
  try {
    parser.EnableOptimizer(false);
    std::string letters;
    for (int code = 1; code < 256; ++code) {
      if (IsNameCharacter(static_cast<char>(code))) letters += static_cast<char>(code);
    }
    parser.DefineNameChars(letters.c_str());
    DefineFunctions(parser);
    for (size_t k = 0; k < names.size(); ++k) {
      if (IsIdentifier(names[k])) parser.DefineVar(names[k], &variables[k]);
    }
    if (!parser.GetVar().contains("pi")) parser.DefineConst("pi", std::numbers::pi);
    parser.SetExpr(text);
    parser.Eval();
  } catch (const mu::ParserError& error) {
    return Explain(error, parser);
  }
  if (parser.GetNumResults() != 1) {
    return absl::InvalidArgumentError("has a stray comma; write decimals with a point");
  }
  auto program = Translate(parser.GetByteCode().GetBase(), variables.data());
  if (!program.ok()) return program.status();
  if (!QbProgramIsSound(program->data(), static_cast<int>(program->size()),
                        static_cast<int>(names.size()))) {
    return absl::InvalidArgumentError("nests over 32 deep; simplify it");
  }
  Expression expression;
  expression.program_ = *std::move(program);
  return expression;
}

bool Expression::Uses(int input) const {
  return std::ranges::any_of(program_, [&](const QbInstruction& instruction) {
    return instruction.code == kQbPushInput && instruction.input == input;
  });
}

}  // namespace qbound
