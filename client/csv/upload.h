#pragma once

#include <string>
#include <vector>

#include "client/client.h"
#include "client/csv/parts.h"
#include "client/csv/plan.h"

namespace qbound::csv {

// What a file was found to hold.
struct Contents {
  std::string form;
  double step = 0;  // seconds between rows, if it has a time column
  RowCounts counts;
  uint64_t transitions = 0;
  uint64_t inexact = 0;  // among them
  std::vector<v1::Transition> first_few;
  std::vector<Part> parts;
  std::map<uint64_t, uint64_t> hashes;  // running, by count, wherever a batch may end
};

// What an existing store has had from imports.
KnownParts AskForParts(const client::Client& client, const std::string& store);

// Reads every file through and sends nothing. Throws at the first fault.
std::vector<Contents> Inspect(const Plan& plan, KnownParts known, const OnProgress& on_progress);

// Reads them again, and submits what Inspect saw. Returns the store's total.
uint64_t Upload(const Plan& plan, const std::vector<Contents>& contents,
                const client::Client& client, const std::string& store,
                const OnProgress& on_progress);

}  // namespace qbound::csv
