#pragma once

#include <string>
#include <string_view>

#include "client/frozen_policy.h"

namespace qbound::exported {

// How every exported file begins.
inline constexpr std::string_view kFirstWords = "// Made by qbound export-policy.";

struct Naming {
  std::string store;
  std::string version;
  std::string name;  // begins every name that the file declares; see IsName
};

// Whether it is a C identifier that begins with a letter.
bool IsName(std::string_view name);
// Such a name, made from a store's.
std::string NameFor(std::string_view store);

// A policy as one C99 file. docs/rig.md describes its functions.
std::string CFile(const client::FrozenPolicy& policy, const Naming& naming);

}  // namespace qbound::exported
