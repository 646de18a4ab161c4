#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <vector>

namespace qbound {

// A growing array of rows, each of `stride` elements. A copy shares the pages, and a write
// duplicates the page that it touches, so publishing a large structure costs only what changed.
// Copies are made by the writing thread and may then be read from any.
template <typename T>
class PagedArray {
 public:
  explicit PagedArray(int stride = 1) : stride_(stride), shift_(ShiftFor(stride)) {}

  PagedArray(const PagedArray& other)
      : stride_(other.stride_),
        shift_(other.shift_),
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

  const T& operator[](int row) const { return pages_[row >> shift_][(row & mask()) * stride_]; }

  // Earlier references to the same page may be left pointing at a published copy.
  T& Edit(int row) {
    auto& page = pages_[row >> shift_];
    if (!owned_[row >> shift_]) {
      auto own = std::make_shared<T[]>(page_elements());
      std::copy_n(page.get(), page_elements(), own.get());
      page = std::move(own);
      owned_[row >> shift_] = 1;
    }
    return page[(row & mask()) * stride_];
  }

  // Adds a row that begins with `first`, and returns its index.
  int Append(const T& first = {}) {
    if ((size_ & mask()) == 0) {
      pages_.push_back(std::make_shared<T[]>(page_elements()));
      owned_.push_back(1);
    }
    Edit(size_) = first;
    return size_++;
  }

 private:
  // A page has up to 256 rows, in up to 64 KiB.
  static int ShiftFor(int stride) {
    return std::countr_zero(std::bit_floor(std::clamp<size_t>(65536 / stride / sizeof(T), 1, 256)));
  }
  int mask() const { return (1 << shift_) - 1; }

  size_t page_elements() const { return static_cast<size_t>(stride_) << shift_; }

  int stride_;
  int shift_;
  int size_ = 0;
  std::vector<std::shared_ptr<T[]>> pages_;
  mutable std::vector<char> owned_;  // a copy takes the ownership of every page away
};

}  // namespace qbound
