#include "server/main/config.h"

#include <CLI/CLI.hpp>

#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace qbound {

std::string VariableOf(const std::string& flag) {
  return "QBOUND_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag, {{"-", "_"}}));
}

CLI::Option* AddConfig(CLI::App& app, std::string& path) {
  return app.add_option("--config", path, "Lines of 'flag = value', such as: max-stores = 100")
      ->envname(VariableOf("config"));
}

void ReadConfig(const CLI::App& app, int argc, char** argv) {
  std::string path;
  CLI::App only_config;
  only_config.allow_extras()->set_help_flag();
  AddConfig(only_config, path);
  only_config.parse(argc, argv);
  if (path.empty()) return;
  if (const std::string missing = CLI::ExistingFile(path); !missing.empty()) {
    throw CLI::ValidationError("--config", missing);
  }
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  if (!std::ifstream(path) || text.str().contains('\0')) {
    throw CLI::ValidationError("--config", path + " must be readable, and UTF-8");
  }
  std::istringstream lines(absl::StrReplaceAll(text.str(), {{"\xef\xbb\xbf", ""}, {"\r", "\n"}}));
  for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(lines)) {
    const std::string variable = VariableOf(item.fullname());
    const auto options = app.get_options(
        [&](const CLI::Option* option) { return option->get_envname() == variable; });
    if (options.empty()) {
      throw CLI::ValidationError(path, "there is no flag called " + item.fullname());
    }
    if (item.inputs.size() != 1 && options[0]->get_delimiter() != ',') {
      throw CLI::ValidationError(path, item.name + " takes one value; quote one that has spaces");
    }
    const std::string value = absl::StrJoin(item.inputs, ",");
    if (value.empty()) throw CLI::ValidationError(path, item.name + " has no value");
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet
    setenv(variable.c_str(), value.c_str(), /*overwrite=*/0);
  }
}

}  // namespace qbound
