#include "datasets/arrow/conventions.h"

#include <algorithm>
#include <array>
#include <utility>

#include "lib/tensor/bits.h"

namespace stoker::arrow {
namespace {

constexpr auto kFormats = std::to_array<std::pair<std::string_view, DType>>({
    {"b", DType::boolean},
    {"c", DType::int8},
    {"C", DType::uint8},
    {"s", DType::int16},
    {"S", DType::uint16},
    {"i", DType::int32},
    {"I", DType::uint32},
    {"l", DType::int64},
    {"L", DType::uint64},
    {"e", DType::float16},
    {"f", DType::float32},
    {"g", DType::float64},
    {"U", DType::string},
    {"u", DType::string},
    {"vu", DType::string},
    {"Z", DType::bytes},
    {"z", DType::bytes},
    {"vz", DType::bytes},
});

}  // namespace

std::optional<DType> dtype_of_format(std::string_view format) {
  if (format.starts_with("w:")) return DType::bytes;
  const auto* found = std::ranges::find(kFormats, format, &std::pair<std::string_view, DType>::first);
  return found == kFormats.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string_view> format_of(DType dtype) {
  const auto* found = std::ranges::find(kFormats, dtype, &std::pair<std::string_view, DType>::second);
  return found == kFormats.end() ? std::nullopt : std::optional(found->first);
}

Metadata parse_metadata(const char* encoded) {
  const auto number = [&] {
    return load<std::int32_t>(reinterpret_cast<const std::byte*>(std::exchange(encoded, encoded + 4)));
  };
  const auto text = [&] {
    const std::int32_t size = number();
    return std::string(std::exchange(encoded, encoded + size), size);
  };
  Metadata metadata;
  for (std::int32_t count = encoded == nullptr ? 0 : number(); count > 0; --count) {
    std::string name = text();
    metadata[std::move(name)] = text();
  }
  return metadata;
}

std::string encode_metadata(const Metadata& metadata) {
  std::string encoded;
  const auto number = [&](std::size_t size) {
    const auto narrow = static_cast<std::int32_t>(size);
    encoded.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
  };
  number(metadata.size());
  for (const auto& [name, value] : metadata) {
    number(name.size());
    encoded += name;
    number(value.size());
    encoded += value;
  }
  return encoded;
}

}  // namespace stoker::arrow
