#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace qbound {

enum class Severity { kInfo, kWarning, kError };

struct EventField {
  template <typename Value>
  EventField(const char* name, const Value& value) : key(name), text(absl::StrCat(value)) {}

  const char* key;
  std::string text;
};

// Writes one line of JSON to the server's log. Never pass it a secret.
void LogEvent(Severity severity, const char* event, std::initializer_list<EventField> fields = {});

}  // namespace qbound
