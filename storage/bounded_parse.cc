#include "storage/bounded_parse.h"

#include <google/protobuf/wire_format_lite.h>

#include "absl/strings/str_format.h"

namespace qbound::storage {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

// Adds the message's parts to `parts`, and returns false once it is malformed or has too many. No
// request's type contains itself, so the recursion is shallow.
bool CountParts(CodedInputStream& input, const Descriptor& type, int64_t& parts) {
  while (const uint32_t tag = input.ReadTag()) {
    const FieldDescriptor* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    const auto is = [field](FieldDescriptor::Type kind) { return field && field->type() == kind; };
    const WireFormatLite::WireType wire = WireFormatLite::GetTagWireType(tag);
    const int begin = input.CurrentPosition();
    if (is(FieldDescriptor::TYPE_MESSAGE) && wire == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      const CodedInputStream::Limit outer = input.ReadLengthAndPushLimit();
      if (!CountParts(input, *field->message_type(), ++parts)) return false;
      input.PopLimit(outer);
    } else if (wire == WireFormatLite::WIRETYPE_START_GROUP ||
               !WireFormatLite::SkipField(&input, tag)) {
      return false;
    } else if (is(FieldDescriptor::TYPE_DOUBLE) && input.CurrentPosition() - begin >= 8 &&
               (field->is_repeated() || wire == WireFormatLite::WIRETYPE_FIXED64)) {
      continue;  // as large in memory as here
    } else if (field && field->is_repeated()) {
      parts += input.CurrentPosition() - begin;
    } else if (!field || wire != WireFormatLite::WireTypeForFieldType(
                                     static_cast<WireFormatLite::FieldType>(field->type()))) {
      ++parts;
    }
    if (parts > kMessageParts) return false;
  }
  return parts <= kMessageParts;
}

}  // namespace

absl::Status ParseBounded(std::string_view bytes, google::protobuf::Message& message) {
  const int size = static_cast<int>(bytes.size());
  CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()), size);
  int64_t parts = 0;
  if ((size <= kMessageParts || CountParts(input, *message.GetDescriptor(), parts)) &&
      message.ParseFromArray(bytes.data(), size)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      parts > kMessageParts
          ? absl::StrFormat("request: is over the limit of %d parts; split it into several",
                            kMessageParts)
          : absl::StrFormat("request: is not a %s, or has text that is not UTF-8",
                            message.GetTypeName()));
}

}  // namespace qbound::storage
