#include "server/store/events.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <cstdio>

#include "absl/time/clock.h"

namespace qbound {

void LogEvent(Severity severity, const char* event, std::initializer_list<EventField> fields) {
  constexpr std::array kLevels{"info", "warning", "error"};
  std::string line = absl::StrCat(
      R"({"time":")", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()),
      R"(","level":")", kLevels[static_cast<int>(severity)], R"(","event":")", event, "\"");
  for (const EventField& field : fields) {
    google::protobuf::Value value;
    value.set_string_value(field.text);
    std::string quoted;
    if (!google::protobuf::util::MessageToJsonString(value, &quoted).ok()) quoted = "null";
    absl::StrAppend(&line, ",\"", field.key, "\":", quoted);
  }
  line += "}\n";
  // One write, so that the lines of several threads do not mix.
  (void)std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace qbound
