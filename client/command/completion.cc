// Shell completion. Each shell's script only asks this command, which walks the tree of its flags.
#include <CLI/App.hpp>
#include <iostream>
#include <map>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/command/session.h"

namespace qbound::command {
namespace {

const std::map<std::string, std::string> kCompletionScripts{{"bash", R"sh(_qbound() {
  local word
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("$(printf %q "$word")")
  done < <("$1" completion --line "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -F _qbound qbound
)sh"},
                                                            {"zsh", R"sh(#compdef qbound
_qbound() {
  local -a found
  found=(${(f)"$(${words[1]} completion --line "${(j: :)words[1,CURRENT]}" 2>/dev/null)"})
  found=(${found/$'\t'/:})
  _describe qbound found || _files
}
if [[ $funcstack[1] == _qbound ]]; then _qbound "$@"; else compdef _qbound qbound; fi
)sh"},
                                                            {"fish", R"sh(function __qbound_complete
    set -l line (commandline -cp)
    qbound completion --line "$line" 2>/dev/null | string match -r '.+'
    or __fish_complete_path (commandline -ct)
end
complete -c qbound -f -a '(__qbound_complete)'
)sh"}};

// Words, each with what it means.
using Completions = std::map<std::string, std::string>;

// Where the finished words of a line lead.
struct LineEnd {
  const CLI::App* command = nullptr;
  const CLI::Option* awaiting = nullptr;  // its value
  size_t arguments = 0;
};

const CLI::Option* FlagCalled(const CLI::App* command, const std::string& name) {
  for (; command != nullptr; command = command->get_parent()) {
    if (const CLI::Option* flag = command->get_option_no_throw(name)) return flag;
  }
  return nullptr;
}

// The global flags take effect, so that stores are asked of the server that the line names.
void SetGlobalFlag(CLI::App& root, const std::string& name, const std::string& value) {
  CLI::Option* flag = root.get_option_no_throw(name);
  if (flag == nullptr) return;
  flag->clear();
  flag->add_result(value)->run_callback();
}

LineEnd FollowWords(CLI::App& root, std::span<const std::string> words) {
  LineEnd end{&root};
  for (const std::string& word : words) {
    const auto below = end.command->get_subcommands(
        [&](const CLI::App* command) { return command->check_name(word); });
    if (end.awaiting != nullptr) {
      SetGlobalFlag(root, std::exchange(end.awaiting, nullptr)->get_name(), word);
    } else if (absl::StartsWith(word, "--") && absl::StrContains(word, '=')) {
      SetGlobalFlag(root, word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
    } else if (absl::StartsWith(word, "-") && word != "-") {
      const CLI::Option* flag = FlagCalled(end.command, word);
      if (flag != nullptr && flag->get_items_expected_min() > 0) end.awaiting = flag;
    } else if (!below.empty()) {
      end = {below.front()};
    } else {
      ++end.arguments;
    }
  }
  return end;
}

Completions FlagsOf(const CLI::App* command) {
  Completions flags;
  for (; command != nullptr; command = command->get_parent()) {
    for (const CLI::Option* flag : command->get_options()) {
      if (flag->get_group().empty()) continue;
      for (const auto& name : flag->get_lnames())
        flags.emplace("--" + name, flag->get_description());
    }
  }
  return flags;
}

// The help shows a choice as {a,b,c}.
Completions ChoicesOf(const CLI::Option& option) {
  const std::vector<std::string> parts =
      absl::StrSplit(option.get_type_name(), absl::ByAnyChar("{}"));
  Completions choices;
  if (parts.size() < 3) return choices;
  for (const absl::string_view choice : absl::StrSplit(parts[1], ',')) {
    choices.emplace(choice.substr(0, choice.find("->")), "");
  }
  return choices;
}

Completions StoresOf(CLI::App& root, Session& session) {
  SetGlobalFlag(root, "--timeout", "1");
  const auto listed = Must(session.client().ListStores({}));
  Completions stores;
  for (const v1::Store& store : listed.stores()) stores.emplace(store.name(), "store");
  return stores;
}

// What may stand in place of the last word.
Completions Complete(CLI::App& root, Session& session, std::span<const std::string> words) {
  const LineEnd end = FollowWords(root, words.first(words.size() - 1));
  const CLI::Option* option = end.awaiting;
  if (option == nullptr && absl::StartsWith(words.back(), "-")) return FlagsOf(end.command);
  const auto arguments =
      end.command->get_options([](const CLI::Option* one) { return one->get_positional(); });
  if (option == nullptr && end.arguments < arguments.size()) option = arguments[end.arguments];
  if (option != nullptr) {
    return option->get_single_name() == "store" ? StoresOf(root, session) : ChoicesOf(*option);
  }
  Completions commands;
  for (const CLI::App* command : end.command->get_subcommands({})) {
    commands.emplace(command->get_name(), command->get_description());
  }
  return commands;
}

void PrintCompletions(CLI::App& root, Session& session, const std::string& line) {
  std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (absl::EndsWith(line, " ")) words.emplace_back();
  if (words.size() < 2) return;
  for (const auto& [word, meaning] : Complete(root, session, std::span(words).subspan(1))) {
    if (!absl::StartsWith(word, words.back())) continue;
    std::cout << word << '\t' << meaning.substr(0, meaning.find('\n')) << '\n';
  }
}

}  // namespace

void AddCompletionCommand(CLI::App& app, Session& session) {
  CLI::App& command = AddCommand(
      app, "completion", "Print a script that completes commands, flags and stores in a shell",
      {"source <(qbound completion bash)", "qbound completion fish | source"});
  CLI::Option* shell =
      command.add_option("shell", "The shell")->check(CLI::IsMember(kCompletionScripts));
  const CLI::Option* line =
      command.add_option("--line", "The command line up to the cursor")->group("");
  command.callback([&app, &session, shell, line] {
    if (!line->empty()) return PrintCompletions(app, session, line->as<std::string>());
    if (shell->empty()) throw CLI::RequiredError("A shell (bash, zsh or fish)");
    std::cout << kCompletionScripts.at(shell->as<std::string>());
  });
}

}  // namespace qbound::command
