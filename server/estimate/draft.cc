#include "server/estimate/draft.h"

#include <cstring>
#include <span>

#include "server/frozen/image.h"

namespace qbound {

QbPolicy Draft::view() const {
  return {.settings = &settings,
          .model = {states, actions(), axes.data(), outputs.data(), factors.data(), terms.data(),
                    nodes.data()},
          .mesh = {states, rulers.data(), knots.data()},
          .values = values.empty() ? nullptr : values.data(),
          .coverage = coverage.data(),
          .entries = entries.data(),
          .entry_count = static_cast<int>(entries.size())};
}

std::vector<uint8_t> Draft::Pack() const {
  QbImageHeader header{.version = kQbImageVersion, .states = states, .actions = actions()};
  std::vector<uint8_t> image(sizeof header);
  int index = 0;
  const auto append = [&](const auto& array) {
    const auto bytes = std::as_bytes(std::span(array));
    const size_t offset = image.size();
    header.counts[index++] = static_cast<int32_t>(array.size());
    image.resize(offset + (bytes.size() + 7) / 8 * 8);
    if (!bytes.empty()) std::memcpy(&image[offset], bytes.data(), bytes.size());
  };
  [&](const auto&... arrays) { (append(arrays), ...); }(std::span(&settings, 1), axes, outputs,
                                                        factors, terms, nodes, rulers, knots,
                                                        values, coverage, entries);
  std::memcpy(image.data(), &header, sizeof header);
  image.shrink_to_fit();
  return image;
}

}  // namespace qbound
