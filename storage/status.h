#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Abseil has no such macros yet.

#define QB_RETURN_IF_ERROR(expression)                                      \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define QB_ASSIGN_OR_RETURN(target, expression) \
  QB_ASSIGN_THROUGH(QB_JOIN(status_or_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define QB_ASSIGN_THROUGH(holder, target, expression) \
  auto holder = (expression);                         \
  if (!holder.ok()) return holder.status();           \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define QB_JOIN(a, b) QB_JOIN_TOKENS(a, b)
#define QB_JOIN_TOKENS(a, b) a##b
