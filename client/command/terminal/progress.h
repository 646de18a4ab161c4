#pragma once

#include <string>

#include "client/command/session.h"

namespace qbound::command {

// A bar on standard error. A terminal sees it redrawn; a log gets a line for each fifth.
class Progress {
 public:
  // Draws nothing with --json.
  Progress(const Session& session, std::string label);
  ~Progress();

  void Show(double share, const std::string& detail);

 private:
  std::string label_;
  bool silent_;
  bool terminal_;
  bool drawn_ = false;
  int fifths_ = 0;
};

// Settles a store, showing how much of its log has been learned. Returns the settled store.
v1::Store SettleWithProgress(Session& session, const std::string& store);

}  // namespace qbound::command
