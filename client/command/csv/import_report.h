// What an import understood, for people.
#pragma once

#include <string>
#include <vector>

#include "client/csv/upload.h"

namespace qbound::command {

std::string DescribeImport(const csv::Plan& plan, const std::vector<csv::Contents>& contents);
std::string DescribeChosenSpec(const v1::Spec& spec);
std::string FirstTransitions(const v1::Spec& spec, const csv::Contents& contents);

}  // namespace qbound::command
