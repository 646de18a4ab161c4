#include "client/export/evaluator.h"

#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/export/cost.h"

namespace qbound::exported {
namespace {

// Joins files as the preprocessor would, and lists the functions that their headers declare.
class Amalgam {
 public:
  Amalgam() {
    for (const auto& [path, source] : sources_) {
      // An exported policy is no image, so nothing opens one. The fallback is a loop's.
      const bool unused = absl::EndsWith(path, "/image.c") || absl::EndsWith(path, "/fallback.c");
      if (absl::EndsWith(path, ".c") && !unused) Include(path);
    }
  }

  const std::string& text() const { return text_; }
  const std::vector<std::string>& functions() const { return functions_; }

 private:
  void Include(const std::string& path) {
    if (!included_.insert(path).second) return;
    for (absl::string_view line : absl::StrSplit(sources_.at(path), '\n')) {
      if (absl::ConsumePrefix(&line, "#include \"")) {
        Include(std::string(absl::StripSuffix(line, "\"")));
      } else if (line != "#pragma once") {
        absl::StrAppend(&text_, line, "\n");
        if (absl::EndsWith(path, ".h")) NoteFunction(line);
      }
    }
  }

  // A declaration begins its line, and its name ends at the first bracket.
  void NoteFunction(absl::string_view line) {
    const size_t bracket = line.find('(');
    if (bracket == line.npos || !absl::ascii_islower(line[0]) || absl::StartsWith(line, "static")) {
      return;
    }
    const size_t start = line.rfind(' ', bracket) + 1;
    functions_.emplace_back(line.substr(start, bracket - start));
  }

  const std::map<std::string, std::string> sources_{
#include "frozen_sources.inc"
  };
  std::set<std::string> included_;
  std::string text_;
  std::vector<std::string> functions_;
};

}  // namespace

std::string EvaluatorSource(const client::FrozenPolicy& policy, const std::string& name) {
  const Amalgam amalgam;
  std::string source = "// So that several policies link into one program.\n";
  for (const std::string& function : amalgam.functions()) {
    absl::StrAppend(&source, "#define ", function, " ", name, "_", function, "\n");
  }
  const auto limit = [](int factors) { return absl::StrCat("kQbMaxFactors = ", factors); };
  return source + "\n" +
         absl::StrReplaceAll(amalgam.text(),
                             {{limit(kQbMaxFactors), limit(CountOf(policy, kQbFactorArray))}});
}

}  // namespace qbound::exported
