#include "server/estimate/draft.h"

#include <cstring>

#include "server/frozen/image.h"

namespace qbound {
namespace {

// Visits the arrays in the image's order.
void ForEachArray(auto& draft, auto visit) {
  std::span settings(&draft.settings, 1);
  [&](auto&... arrays) { (visit(arrays), ...); }(
      settings, draft.axes, draft.outputs, draft.factors, draft.terms, draft.nodes, draft.rulers,
      draft.knots, draft.values, draft.coverage, draft.entries, draft.program, draft.labels,
      draft.shifts);
}

size_t Padded(size_t bytes) { return (bytes + 7) / 8 * 8; }

}  // namespace

QbPolicy Draft::view() const {
  return {.settings = &settings,
          .model = {states, actions(), axes.data(), outputs.data(), factors.data(), terms.data(),
                    nodes.data(), parameters, program.empty() ? nullptr : program.data(),
                    static_cast<int>(program.size()), labels.data()},
          .mesh = {states, rulers.data(), knots.data()},
          .values = values.empty() ? nullptr : values.data(),
          .coverage = coverage.data(),
          .entries = entries.data(),
          .entry_count = static_cast<int>(entries.size()),
          .shifts = shifts.data()};
}

std::vector<uint8_t> Draft::Pack() const {
  static_assert(sizeof(QbImageHeader) % 8 == 0);
  QbImageHeader header{kQbImageVersion, states, actions(), parameters};
  std::vector<uint8_t> image(sizeof header);
  int index = 0;
  ForEachArray(*this, [&](const auto& array) {
    header.counts[index++] = static_cast<int32_t>(array.size());
    const auto* first = reinterpret_cast<const uint8_t*>(array.data());
    image.append_range(std::span(first, std::span(array).size_bytes()));
    image.resize(Padded(image.size()));
  });
  std::memcpy(image.data(), &header, sizeof header);
  image.shrink_to_fit();
  return image;
}

Draft Draft::Unpack(std::span<const uint8_t> image) {
  QbImageHeader header;
  std::memcpy(&header, image.data(), sizeof header);
  Draft draft{.states = header.states, .parameters = header.parameters};
  size_t offset = sizeof header;
  int index = 0;
  ForEachArray(draft, [&](auto& array) {
    if constexpr (requires { array.resize(0); }) array.resize(header.counts[index]);
    ++index;
    const size_t bytes = std::span(array).size_bytes();
    if (bytes > 0) std::memcpy(array.data(), &image[offset], bytes);
    offset += Padded(bytes);
  });
  return draft;
}

}  // namespace qbound
