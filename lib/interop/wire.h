#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace google::protobuf {
class MessageLite;
}

// Protobuf's wire format. `what` names the message in errors, as in "a TensorProto".
namespace stoker::interop {

void parse(std::string_view wire, google::protobuf::MessageLite& message, std::string_view what);
std::string serialize(const google::protobuf::MessageLite& message, std::string_view what);

struct Split {
  std::vector<std::string_view> values;  // They point into the message.
  std::string rest;
};

// Takes a field of bytes or messages out of a message, since parsing would copy it.
Split split_field(std::string_view wire, int number, std::string_view what);

}  // namespace stoker::interop
