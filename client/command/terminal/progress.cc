#include "client/command/terminal/progress.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace qbound::command {

Progress::Progress(const Session& session, std::string label)
    : label_(std::move(label)), silent_(session.json()), terminal_(isatty(STDERR_FILENO)) {}

Progress::~Progress() {
  if (drawn_) std::cerr << "\n";
}

void Progress::Show(double share, const std::string& detail) {
  if (silent_) return;
  constexpr int kCells = 24;
  share = std::clamp(share, 0.0, 1.0);
  const std::string bar(static_cast<size_t>(share * kCells), '#');
  const std::string line = absl::StrFormat("%s [%-*s] %3d%%  %s", label_, kCells, bar,
                                           static_cast<int>(100 * share), detail);
  if (terminal_) {
    std::cerr << "\r" + line + "\033[K";
    drawn_ = true;
  } else if (const int fifths = static_cast<int>(5 * share); fifths > fifths_) {
    std::cerr << line + "\n";
    fifths_ = fifths;
  }
}

v1::Store SettleWithProgress(Session& session, const std::string& store) {
  v1::SettleRequest request;
  request.set_store(store);
  auto settled =
      std::async(std::launch::async, &client::Client::Settle, session.client(), std::move(request));
  Progress progress(session, "learning");
  while (true) {
    const bool done = settled.wait_for(std::chrono::milliseconds(250)) == std::future_status::ready;
    if (done) Must(settled.get());
    v1::Store status = session.GetStore(store);
    progress.Show(done ? 1 : 0.99 * status.learned() / std::max<double>(status.transitions(), 1),
                  absl::StrCat(status.learned(), " of ", status.transitions(), " transitions"));
    if (done) return status;
  }
}

}  // namespace qbound::command
