#include "server/bounds/paged_array.h"

#include <gtest/gtest.h>

#include <random>

namespace qbound {
namespace {

TEST(PagedArray, CopiesKeepWhatTheySawThroughLaterWrites) {
  std::mt19937 random(1);
  PagedArray<int> array(2);
  std::vector<int> model;
  std::vector<std::pair<PagedArray<int>, std::vector<int>>> copies;
  for (int step = 1; step <= 5000; ++step) {
    array.Append(step);
    model.push_back(step);
    const int row = static_cast<int>(random() % model.size());
    array.Edit(row) = model[row] = -step;
    if (step % 300 == 0) copies.emplace_back(array, model);
  }
  for (const auto& [copy, then] : copies) {
    ASSERT_EQ(copy.size(), then.size());
    for (int row = 0; row < copy.size(); ++row) ASSERT_EQ(copy[row], then[row]);
  }
}

}  // namespace
}  // namespace qbound
