// Settings from the environment and from a file.
#pragma once

#include <CLI/App.hpp>

#include <string>

namespace qbound {

// QBOUND_DATA_DIR for "data-dir".
std::string VariableOf(const std::string& flag);

// The flag --config.
CLI::Option* AddConfig(CLI::App& app, std::string& path);

// Fills in the variables that are not set from the file that --config names. So a flag comes before
// a variable, and that before the file.
void ReadConfig(const CLI::App& app, int argc, char** argv);

}  // namespace qbound
