#pragma once

#include <google/protobuf/struct.pb.h>

#include <cmath>

#include "absl/strings/str_format.h"
#include "client/command/session.h"
#include "client/command/terminal/text.h"

namespace qbound::command {

// Named results, for people and for scripts at once.
class Findings {
 public:
  void Add(const std::string& name, const std::string& text) {
    Field(name).set_string_value(text);
    table_.Add({name, text});
  }
  void Add(const std::string& name, double number) {
    Field(name).set_number_value(number);
    table_.Add(
        {name, number == std::floor(number) ? absl::StrFormat("%.0f", number) : Number(number)});
  }
  void Add(const std::string& name, absl::Span<const double> numbers) {
    Append(numbers, Field(name));
    table_.Add({name, NumberList(numbers)});
  }
  // Adds a row to a table that only scripts get.
  void AddRow(const std::string& name, absl::Span<const double> first,
              absl::Span<const double> second) {
    google::protobuf::Value& row = *Field(name).mutable_list_value()->add_values();
    Append(first, row);
    Append(second, row);
  }
  void Print(const Session& session) const { session.Print(json_, table_.Text()); }

 private:
  static void Append(absl::Span<const double> numbers, google::protobuf::Value& list) {
    for (const double number : numbers) {
      list.mutable_list_value()->add_values()->set_number_value(number);
    }
  }

  google::protobuf::Value& Field(std::string name) {
    std::ranges::replace(name, ' ', '_');
    return (*json_.mutable_fields())[name];
  }

  google::protobuf::Struct json_;
  Table table_;
};

}  // namespace qbound::command
