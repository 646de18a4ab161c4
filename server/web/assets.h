#pragma once

#include <span>
#include <string_view>

namespace qbound {

// A file of the page, as the build embedded it.
struct Asset {
  std::string_view name;
  std::string_view type;
  std::string_view text;
};

std::span<const Asset> Assets();

}  // namespace qbound
