#include "client/csv/records.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace qbound::csv {
namespace {

constexpr uint64_t kBlockBytes = 1 << 16;
constexpr uint64_t kLongestRecord = 1 << 20;

}  // namespace

Source::Source(std::string file) : path(std::move(file)) {
  if (path == "-" || std::filesystem::is_other(path)) {
    throw std::runtime_error(path + ": a log is read more than once; save it to a file first");
  }
  std::error_code error;
  size = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error("cannot read the file " + path + ": " + error.message());
  if (size == 0) throw std::runtime_error(path + " is empty");
}

Records::Records(const Source& source, char delimiter)
    : source_(source), file_(source.path, std::ios::binary), unread_(source.size) {
  Refill();
  if (absl::StrContains(block_.substr(0, 256), '\0')) {
    throw std::runtime_error(source.path +
                             " is not UTF-8 text. If it is UTF-16, a workbook or an archive, save "
                             "it as CSV in UTF-8");
  }
  absl::ConsumePrefix(&block_, "\xEF\xBB\xBF");  // a byte-order mark
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, delimiter);
}

bool Records::Refill() {
  buffer_.resize(std::min(unread_, kBlockBytes));
  if (!file_.read(buffer_.data(), std::ssize(buffer_))) {
    throw std::runtime_error("cannot read the file " + source_.path);
  }
  unread_ -= buffer_.size();
  block_ = buffer_;
  return !block_.empty();
}

void Records::Parse(absl::string_view bytes) {
  const auto on_cell = [](void* data, size_t size, void* context) {
    Records& self = *static_cast<Records*>(context);
    if (size == 0 && self.parser_.delim_char == ' ') return;
    const absl::string_view cell = absl::StripAsciiWhitespace({static_cast<char*>(data), size});
    self.ends_.push_back(self.text_.append(cell.data(), cell.size()).size());
  };
  const auto on_end = [](int, void* context) { static_cast<Records*>(context)->complete_ = true; };
  if (csv_parse(&parser_, bytes.data(), bytes.size(), on_cell, on_end, this) < bytes.size()) {
    throw std::runtime_error(source_.path + ": " + csv_strerror(csv_error(&parser_)));
  }
}

// The parser gets one line at a time, so that it stops at each record.
bool Records::ReadRecord() {
  text_.clear();
  ends_.clear();
  complete_ = false;
  line_ = lines_ended_ + 1;
  const uint64_t start = bytes_read();
  while (!complete_ && bytes_read() - start <= kLongestRecord) {
    if (block_.empty() && !Refill()) {
      if (bytes_read() == start) return false;
      Parse("\n");
      break;
    }
    const auto end = std::ranges::find_if(block_, [](char c) { return c == '\n' || c == '\r'; });
    const absl::string_view piece = block_.substr(0, end - block_.begin() + 1);
    if (end != block_.end() && !(after_return_ && piece == "\n")) ++lines_ended_;
    after_return_ = piece.back() == '\r';
    block_.remove_prefix(piece.size());
    Parse(piece);
  }
  if (complete_) return true;
  throw std::runtime_error(absl::StrCat(source_.path, ", line ", line_, ", column ", size() + 1,
                                        ": a quote is not closed, or the row is over 1 MiB"));
}

bool Records::Next() {
  while (ReadRecord()) {
    if (!text_.empty()) return true;
  }
  return false;
}

absl::string_view Records::operator[](int index) const {
  if (index >= size()) return {};
  const size_t begin = index == 0 ? 0 : ends_[index - 1];
  return {text_.data() + begin, ends_[index] - begin};
}

std::vector<std::string> Records::Copy() const {
  std::vector<std::string> cells(size());
  for (int i = 0; i < size(); ++i) cells[i] = std::string((*this)[i]);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace qbound::csv
