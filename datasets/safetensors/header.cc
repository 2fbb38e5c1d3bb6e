#include "datasets/safetensors/header.h"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"

namespace stoker::safetensors {
namespace {

using Json = nlohmann::json;

constexpr const char* kMetadata = "__metadata__";

constexpr auto kTypes = std::to_array<std::pair<std::string_view, DType>>({
    {"BOOL", DType::boolean},
    {"F4", DType::float4_e2m1fn},
    {"U8", DType::uint8},
    {"I8", DType::int8},
    {"F8_E5M2", DType::float8_e5m2},
    {"F8_E4M3", DType::float8_e4m3fn},
    {"F8_E8M0", DType::float8_e8m0fnu},
    {"F8_E4M3FNUZ", DType::float8_e4m3fnuz},
    {"F8_E5M2FNUZ", DType::float8_e5m2fnuz},
    {"I16", DType::int16},
    {"U16", DType::uint16},
    {"F16", DType::float16},
    {"BF16", DType::bfloat16},
    {"I32", DType::int32},
    {"U32", DType::uint32},
    {"F32", DType::float32},
    {"C64", DType::complex64},
    {"F64", DType::float64},
    {"I64", DType::int64},
    {"U64", DType::uint64},
});

DType dtype_called(const std::string& name) {
  for (const auto& [known, dtype] : kTypes) {
    if (known == name) return dtype;
  }
  fail(ErrorCode::unsupported, "Stoker has no dtype for ", in_quotes(name));
}

std::string_view type_of(const Entry& entry) {
  const bool whole_bytes = entry.shape.size() * dtype_info(entry.dtype).bits % 8 == 0;
  for (const auto& [name, dtype] : kTypes) {
    if (dtype == entry.dtype && whole_bytes && entry.name != kMetadata) return name;
  }
  fail(ErrorCode::unsupported, "safetensors cannot hold the field ", in_quotes(entry.name), " of ",
       type_name(entry.dtype, entry.shape), ". Leave it out with --fields, or export to .onnx.");
}

std::vector<std::int64_t> counts_in(const Json& tensor, const char* key) {
  const Json& list = tensor.at(key);
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= std::numeric_limits<std::int64_t>::max();
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count)) {
    fail(ErrorCode::corrupt, "its ", key, " must be whole numbers from 0 to 2^63 - 1");
  }
  return list.get<std::vector<std::int64_t>>();
}

struct Placed {
  std::vector<std::int64_t> offsets;
  Entry entry;
};

Placed parse_entry(const std::string& name, const Json& tensor) {
  try {
    Placed placed{counts_in(tensor, "data_offsets"),
                  {name, dtype_called(tensor.at("dtype").get<std::string>()), Shape(counts_in(tensor, "shape"))}};
    if (placed.offsets.size() != 2 || placed.offsets[0] > placed.offsets[1]) {
      fail(ErrorCode::corrupt, "its data_offsets must be a start and an end");
    }
    check_byte_size(placed.entry.dtype, placed.entry.shape, placed.offsets[1] - placed.offsets[0]);
    return placed;
  } catch (const Error& error) {
    fail(error.code(), "tensor ", in_quotes(name), ": ", error.what());
  } catch (const Json::exception& error) {
    fail(ErrorCode::corrupt, "tensor ", in_quotes(name), ": ", printable(error.what()));
  }
}

}  // namespace

Header Header::parse(std::string_view json) try {
  const Json tensors = Json::parse(json);
  if (!tensors.is_object()) fail(ErrorCode::corrupt, "the header is not a JSON object");
  Header header;
  std::vector<Placed> placed;
  for (const auto& [name, value] : tensors.items()) {
    if (name != kMetadata) {
      placed.push_back(parse_entry(name, value));
    } else if (!value.is_null()) {
      for (auto& entry : value.get<std::map<std::string, std::string>>()) header.metadata.insert(std::move(entry));
    }
  }
  std::stable_sort(placed.begin(), placed.end(),
                   [](const Placed& a, const Placed& b) { return a.offsets < b.offsets; });
  std::int64_t end = 0;
  for (auto& [offsets, entry] : placed) {
    if (offsets[0] != end) {
      fail(ErrorCode::corrupt, "tensor ", in_quotes(entry.name), " starts at ", offsets[0], ", not at ", end,
           " where the one before it ends");
    }
    end = offsets[1];
    header.entries.push_back(std::move(entry));
  }
  return header;
} catch (const Json::exception& error) {
  fail(ErrorCode::corrupt, "the header is not that of a safetensors file: ", printable(error.what()));
}

std::string Header::serialize() const {
  Json tensors = Json::object();
  for (const auto& [key, value] : metadata) tensors[kMetadata][key] = value;
  std::uint64_t offset = 0;
  for (const Entry& entry : entries) {
    const std::string_view type = type_of(entry);
    tensors[entry.name] = {{"dtype", type},
                           {"shape", std::vector(entry.shape.begin(), entry.shape.end())},
                           {"data_offsets", {offset, offset + entry.size()}}};
    offset += entry.size();
  }
  std::string json = tensors.dump();
  json.resize(round_up<std::size_t>(json.size(), 8), ' ');
  if (json.size() > kMaxHeaderSize) fail(ErrorCode::limit, "the header would be past safetensors' limit of 100 MB");
  return json;
}

WeightMap parse_index(std::string_view json) try {
  if (json.size() > kMaxHeaderSize) fail(ErrorCode::limit, "the index is past the limit of 100 MB");
  return Json::parse(json).at("weight_map").get<WeightMap>();
} catch (const Json::exception& error) {
  fail(ErrorCode::corrupt, "not an index of safetensors files: ", printable(error.what()));
}

std::string serialize_index(const WeightMap& files, std::uint64_t total_size) try {
  return Json{{"metadata", {{"total_size", total_size}}}, {"weight_map", files}}.dump(2) + '\n';
} catch (const Json::exception&) {
  fail(ErrorCode::invalid_argument, "an index names its files in JSON, so its own name must be UTF-8");
}

}  // namespace stoker::safetensors
