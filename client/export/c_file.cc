#include "client/export/c_file.h"

#include <algorithm>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/export/cost.h"
#include "client/export/evaluator.h"
#include "client/export/tables.h"
#include "server/frozen/past.h"

namespace qbound::exported {
namespace {

constexpr char kInterface[] = R"( Changes will be lost.
//
// The policy of the store $store, in version $version.
// C99 with no library and no allocation, for any number of threads. A call takes at most
// $operations floating-point operations and about $stack bytes of stack.
//
// Compile this file once. For its declarations, define $NAME_DECLARATIONS_ONLY and include it.
//
$axes
#ifndef $NAME_DECLARED
#define $NAME_DECLARED
#ifdef __cplusplus
extern "C" {
#endif

enum {
  $NAME_STATES = $states,  // with the past values
  $NAME_MEASURED = $measured,  // without them
  $NAME_PARAMETERS = $parameters,
  $NAME_ACTIONS = $actions
};

// What $name_act returns, as bits. 0 is all well.
enum {
  $NAME_UNLEARNED = $unlearned,  // the state is far from all data, so the policy's choice is a guess
  $NAME_OUTSIDE_ENVELOPE = $outside,  // the action is then the baseline, if one was given
  // A number that its axis cannot take, such as NaN, sets one of these bits. The action is then the
  // baseline, or without one is left as it was.
  $NAME_BAD_INPUT = $bad
};

extern const char $name_version[];

// `parameters` may be null if there are none.
int $name_act(const double* state, const double* parameters, double* action);

// Within max_deviation of the baseline and, as far as that allows, within max_change of the previous
// action. Either pair may be null.
int $name_act_guarded(const double* state, const double* parameters, const double* baseline,
    const double* max_deviation, const double* previous_action, const double* max_change,
    double* action);

// The first state, as if the plant had stood still under `action`. Null is the one nearest to zero.
void $name_start(const double* measured, const double* action, double* state);

// Moves `state` on by one step, in which `action` was sent to the plant.
void $name_advance(const double* action, const double* measured, double* state);

#ifdef __cplusplus
}
#endif
#endif

#ifndef $NAME_DECLARATIONS_ONLY

#include <float.h>
#include <limits.h>

#if DBL_MANT_DIG != 53 || INT_MAX < 2147483647
#error "this policy needs a double of 64 bits and an int of 32"
#endif
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "this policy cannot tell NaN from a number under -ffast-math"
#endif
// Fused multiply-adds would round otherwise than the server does. GCC leaves them out by -std=c99.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

)";

constexpr char kDefinitions[] = R"(
const char $name_version[] = $version;

int $name_act(const double* state, const double* parameters, double* action) {
  return $name_act_guarded(state, parameters, 0, 0, 0, 0, action);
}

int $name_act_guarded(const double* state, const double* parameters, const double* baseline,
    const double* max_deviation, const double* previous_action, const double* max_change,
    double* action) {
  const struct QbQuery query = {state, parameters, baseline, max_deviation, previous_action,
                                max_change};
  return QbDecide(&kPolicy, &kLayout, &query, action);
}

void $name_start(const double* measured, const double* action, double* state) {
  QbFirstState(&kLayout, measured, action, state);
}

void $name_advance(const double* action, const double* measured, double* state) {
  QbNextState(&kLayout, action, measured, state);
}

#endif
)";

// A string literal on one line, which no trigraph or backslash can join to the next.
std::string Quoted(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(absl::CEscape(text), {{"?", "\\?"}}), "\"");
}

std::string DescribeAxis(const v1::Axis& axis) {
  std::string text = Quoted(axis.name());
  if (!axis.unit().empty()) absl::StrAppend(&text, " in ", Quoted(axis.unit()));
  if (axis.has_min()) absl::StrAppend(&text, " from ", axis.min());
  if (axis.has_max()) absl::StrAppend(&text, " to ", axis.max());
  if (axis.periodic()) text += ", periodic";
  if (!axis.values().empty()) text += ", discrete";
  if (!axis.previous().empty()) absl::StrAppend(&text, ": the last ", Quoted(axis.previous()));
  return text;
}

std::string DescribeAxes(const v1::Spec& spec) {
  std::string text;
  for (const auto& [array, axes] :
       {std::pair("state", &spec.state()), std::pair("parameters", &spec.parameters()),
        std::pair("action", &spec.action())}) {
    for (int i = 0; i < axes->size(); ++i) {
      absl::StrAppend(&text, "// ", array, "[", i, "] is ", DescribeAxis(axes->Get(i)), ".\n");
    }
  }
  if (spec.has_period()) absl::StrAppend(&text, "// A step takes ", spec.period(), " s.\n");
  return text;
}

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

}  // namespace

bool IsName(std::string_view name) {
  return !name.empty() && absl::ascii_isalpha(name[0]) &&
         std::ranges::all_of(name, IsNameCharacter);
}

std::string NameFor(std::string_view store) {
  std::string name(store);
  std::ranges::replace_if(name, std::not_fn(IsNameCharacter), '_');
  return IsName(name) ? name : "store_" + name;
}

std::string CFile(const client::FrozenPolicy& policy, const Naming& naming) {
  const QbLayout& layout = policy.layout();
  const Cost cost = CostOf(policy);
  // Replaced in one pass, so a dollar in a user's text stays one.
  const std::vector<std::pair<std::string, std::string>> fields{
      {"$name", naming.name},
      {"$NAME", absl::AsciiStrToUpper(naming.name)},
      {"$store", Quoted(naming.store)},
      {"$version", Quoted(naming.version)},
      {"$axes", DescribeAxes(policy.spec())},
      {"$operations", absl::StrCat(cost.operations)},
      {"$stack", absl::StrCat(cost.stack_bytes)},
      {"$states", absl::StrCat(layout.states)},
      {"$measured", absl::StrCat(QbMeasured(&layout))},
      {"$parameters", absl::StrCat(layout.parameters)},
      {"$actions", absl::StrCat(layout.actions)},
      {"$unlearned", absl::StrCat(+kQbUnlearned)},
      {"$outside", absl::StrCat(+kQbOutsideEnvelope)},
      {"$bad", absl::StrCat(+kQbBadInput)}};
  return absl::StrCat(std::string(kFirstWords), absl::StrReplaceAll(kInterface, fields),
                      EvaluatorSource(policy, naming.name), TablesSource(policy),
                      absl::StrReplaceAll(kDefinitions, fields));
}

}  // namespace qbound::exported
