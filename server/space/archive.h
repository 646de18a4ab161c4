#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace qbound {

static_assert(std::endian::native == std::endian::little, "archives are little-endian");

template <typename T>
concept Number = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

// A learner's state as a sequence of numbers and counted arrays, with their exact bits.
class ArchiveWriter {
 public:
  template <Number T>
  void Write(T number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  template <Number T>
  void Write(const std::vector<T>& numbers) {
    Write<uint64_t>(numbers.size());
    bytes_.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T));
  }

  std::string Finish() && { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Reads what an ArchiveWriter wrote. Past the end it gives zeros and empty arrays, and `ok` turns
// false for good, so a loader may check once.
class ArchiveReader {
 public:
  explicit ArchiveReader(std::string_view bytes) : bytes_(bytes) {}

  template <Number T>
  T Read() {
    T number{};
    if (Has(1, sizeof number)) Take(&number, sizeof number);
    return number;
  }

  template <Number T>
  std::vector<T> ReadVector() {
    const auto count = Read<uint64_t>();
    if (count == 0 || !Has(count, sizeof(T))) return {};
    std::vector<T> numbers(count);
    Take(numbers.data(), count * sizeof(T));
    return numbers;
  }

  bool ok() const { return ok_; }

 private:
  bool Has(uint64_t count, size_t size) { return ok_ = ok_ && count <= bytes_.size() / size; }

  void Take(void* into, size_t size) {
    std::memcpy(into, bytes_.data(), size);
    bytes_.remove_prefix(size);
  }

  std::string_view bytes_;
  bool ok_ = true;
};

}  // namespace qbound
