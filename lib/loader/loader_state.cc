#include "stoker/loader_state.h"

#include "lib/loader/state.pb.h"
#include "lib/storage/hash.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/shared_bytes.h"

namespace stoker {

// The message, then its checksum.
std::string LoaderState::serialize() const {
  format::LoaderState state;
  for (const auto& [name, value] : values) {
    format::LoaderState::Entry& entry = *state.add_entries();
    entry.set_name(name);
    if (const auto* number = std::get_if<std::int64_t>(&value)) entry.set_number(*number);
    if (const auto* text = std::get_if<std::string>(&value)) entry.set_text(*text);
    if (const auto* numbers = std::get_if<std::vector<std::int64_t>>(&value)) {
      entry.mutable_numbers()->mutable_values()->Add(numbers->begin(), numbers->end());
    }
  }
  std::string bytes = state.SerializeAsString();
  const std::uint64_t checksum = hash64(bytes_of(bytes));
  return bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

LoaderState LoaderState::parse(const std::string& bytes) {
  const std::size_t size = bytes.size() - sizeof(std::uint64_t);
  format::LoaderState state;
  if (bytes.size() < sizeof(std::uint64_t) ||
      hash64(bytes_of(bytes).first(size)) != load<std::uint64_t>(&bytes_of(bytes)[size]) ||
      !state.ParseFromString(bytes.substr(0, size))) {
    fail(ErrorCode::corrupt, "these bytes are not a loader's state, or are damaged");
  }
  LoaderState parsed;
  for (const format::LoaderState::Entry& entry : state.entries()) {
    Value& value = parsed.values[entry.name()] = entry.number();
    if (entry.has_text()) value = entry.text();
    if (entry.has_numbers()) value = std::vector(entry.numbers().values().begin(), entry.numbers().values().end());
  }
  return parsed;
}

}  // namespace stoker
