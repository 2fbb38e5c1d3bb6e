#include "lib/interop/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker::interop {
namespace {

using Wire = google::protobuf::internal::WireFormatLite;

int checked_size(std::size_t size, std::string_view what) {
  if (size > kMaxHeaderBytes) {
    fail(ErrorCode::limit, size, " bytes are too many for ", what, ": protobuf stops at 2 GiB. Use external data.");
  }
  return static_cast<int>(size);
}

[[noreturn]] void fail_to_parse(std::string_view what) { fail(ErrorCode::corrupt, "not ", what, ", or cut short"); }

}  // namespace

void parse(std::string_view wire, google::protobuf::MessageLite& message, std::string_view what) {
  if (!message.ParseFromArray(wire.data(), checked_size(wire.size(), what))) fail_to_parse(what);
}

std::string serialize(const google::protobuf::MessageLite& message, std::string_view what) {
  checked_size(message.ByteSizeLong(), what);
  return message.SerializeAsString();
}

Split split_field(std::string_view wire, int number, std::string_view what) {
  const int size = checked_size(wire.size(), what);
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(wire.data()), size);
  Split split;
  for (int start = 0; start < size; start = in.CurrentPosition()) {
    const std::uint32_t tag = in.ReadTag();
    if (tag == Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      int length = 0;
      if (!in.ReadVarintSizeAsInt(&length) || !in.Skip(length)) fail_to_parse(what);
      split.values.push_back(wire.substr(in.CurrentPosition() - length, length));
    } else {
      if (!Wire::SkipField(&in, tag)) fail_to_parse(what);
      split.rest += wire.substr(start, in.CurrentPosition() - start);
    }
  }
  return split;
}

}  // namespace stoker::interop
