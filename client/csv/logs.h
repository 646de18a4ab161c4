#pragma once

#include <functional>
#include <vector>

#include "client/csv/rows.h"

namespace qbound::csv {

// Is told how far a pass over the files has got, from 0 to 1.
using OnProgress = std::function<void(double share)>;

// The files of one import, and how to read them.
struct Logs {
  Rows Open(size_t file) const { return {sources[file], columns, options}; }

  // Calls `visit` with each further row of a file that Open gave.
  template <typename Visit>
  void Read(size_t file, Rows& rows, const OnProgress& on_progress, Visit visit) const {
    constexpr uint64_t kRowsAReport = 1 << 16;
    double before = 0;
    double all = 0;
    for (size_t k = 0; k < sources.size(); ++k) {
      if (k == file) before = all;
      all += sources[k].size;
    }
    for (uint64_t count = 1; const Row* row = rows.Next(); ++count) {
      visit(*row);
      if (count % kRowsAReport == 0) on_progress((before + rows.sheet().bytes_read()) / all);
    }
  }

  std::vector<Source> sources;
  Columns columns;
  RowOptions options;
};

}  // namespace qbound::csv
