// What a store writes as CSV, to standard output, with the columns that import reads.
#pragma once

#include "client/command/session.h"

namespace qbound::command {

// The flag --csv.
const CLI::Option* AddCsvFlag(CLI::App& command, const std::string& help);

void PrintLogAsCsv(Session& session, const v1::ReadTransitionsRequest& request);
void PrintPointsAsCsv(const v1::Spec& spec,
                      const google::protobuf::RepeatedPtrField<v1::Point>& points);

void AddImport(CLI::App& app, Session& session);
void AddSlice(CLI::App& app, Session& session);

}  // namespace qbound::command
