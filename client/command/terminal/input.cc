#include "client/command/terminal/input.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace qbound::command {
namespace {

// The path of a null within an array, or empty. Protobuf would drop it, and shift what follows.
std::string NullElement(const google::protobuf::Value& value, const std::string& path) {
  for (const auto& [name, field] : value.struct_value().fields()) {
    std::string found = NullElement(field, path.empty() ? name : absl::StrCat(path, ".", name));
    if (!found.empty()) return found;
  }
  for (int k = 0; k < value.list_value().values_size(); ++k) {
    const google::protobuf::Value& element = value.list_value().values(k);
    std::string found = absl::StrCat(path, "[", k, "]");
    if (!element.has_null_value()) found = NullElement(element, found);
    if (!found.empty()) return found;
  }
  return "";
}

// Empty on success.
std::string JsonProblem(absl::string_view text, google::protobuf::Message& message) {
  text = absl::StripPrefix(text, "\xEF\xBB\xBF");  // a byte-order mark
  const auto status =
      google::protobuf::util::JsonStringToMessage({text.data(), text.size()}, &message);
  if (status.ok()) {
    google::protobuf::Value value;
    if (!absl::StrContains(text, "null") ||
        !google::protobuf::util::JsonStringToMessage({text.data(), text.size()}, &value).ok()) {
      return "";
    }
    const std::string path = NullElement(value, "");
    return path.empty() ? "" : path + ": is null; give a value";
  }
  return absl::StrCat("not a ", message.GetDescriptor()->name(),
                      " in JSON: ", absl::StripPrefix(status.message().ToString(), ": "));
}

}  // namespace

Input::Input(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  if (path == "-") return;
  file_.open(path, std::ios::binary);
  if (!file_ || std::filesystem::is_directory(path)) {
    throw std::runtime_error("cannot read the file " + path);
  }
}

std::istream& Input::stream() { return file_.is_open() ? file_ : std::cin; }

bool Input::ReadLine(google::protobuf::Message& message) {
  for (std::string text; std::getline(stream(), text);) {
    ++line_;
    if (absl::StripAsciiWhitespace(text).empty()) continue;
    const std::string problem = JsonProblem(text, message);
    if (problem.empty()) return true;
    throw std::runtime_error(absl::StrCat(name_, ", line ", line_, ": ", problem,
                                          "\nWrite one JSON object a line, in UTF-8."));
  }
  if (stream().bad()) throw std::runtime_error("cannot read " + name_);
  return false;
}

void Input::ReadAll(google::protobuf::Message& message) {
  const std::string text(std::istreambuf_iterator<char>(stream()), {});
  const std::string problem = JsonProblem(text, message);
  if (!problem.empty()) throw std::runtime_error(name_ + ": " + problem);
}

}  // namespace qbound::command
