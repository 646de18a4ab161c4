#pragma once

#include <algorithm>
#include <memory>
#include <vector>

namespace qbound {

// A growing array of rows, each of `stride` elements. A copy shares the pages, and a write
// duplicates the page that it touches, so publishing a large structure costs only what changed.
// Copies are made by the writing thread and may then be read from any.
template <typename T>
class PagedArray {
 public:
  explicit PagedArray(int stride = 1) : stride_(stride) {}

  PagedArray(const PagedArray& other)
      : stride_(other.stride_),
        size_(other.size_),
        pages_(other.pages_),
        owned_(other.owned_.size(), 0) {
    std::ranges::fill(other.owned_, 0);
  }
  PagedArray(PagedArray&&) noexcept = default;
  PagedArray& operator=(const PagedArray&) = delete;
  PagedArray& operator=(PagedArray&&) noexcept = default;

  int size() const { return size_; }
  size_t bytes() const { return pages_.size() * page_elements() * sizeof(T); }

  const T& operator[](int row) const { return pages_[row >> kShift][(row & kMask) * stride_]; }

  // Earlier references to the same page may be left pointing at a published copy.
  T& Edit(int row) {
    auto& page = pages_[row >> kShift];
    if (!owned_[row >> kShift]) {
      auto own = std::make_shared<T[]>(page_elements());
      std::copy_n(page.get(), page_elements(), own.get());
      page = std::move(own);
      owned_[row >> kShift] = 1;
    }
    return page[(row & kMask) * stride_];
  }

  // Adds a row that begins with `first`, and returns its index.
  int Append(const T& first = {}) {
    if ((size_ & kMask) == 0) {
      pages_.push_back(std::make_shared<T[]>(page_elements()));
      owned_.push_back(1);
    }
    Edit(size_) = first;
    return size_++;
  }

 private:
  static constexpr int kShift = 8;
  static constexpr int kMask = (1 << kShift) - 1;

  size_t page_elements() const { return static_cast<size_t>(stride_) << kShift; }

  int stride_;
  int size_ = 0;
  std::vector<std::shared_ptr<T[]>> pages_;
  mutable std::vector<char> owned_;  // a copy takes the ownership of every page away
};

}  // namespace qbound
