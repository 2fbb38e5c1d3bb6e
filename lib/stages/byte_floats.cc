#include "lib/stages/byte_floats.h"

#include <bit>
#include <cstdint>
#include <map>
#include <vector>

#include "lib/tensor/small_float.h"

namespace stoker {
namespace {

// That leaves five bits of a double's mantissa: three to keep, one to round by, and one for whether any more are set.
constexpr int kDropped = 47;
constexpr std::uint16_t kMisfit = 0x100;

}  // namespace

bool is_byte_float(DType dtype) { return dtype_info(dtype).kind == DTypeKind::floating && dtype_info(dtype).bits == 8; }

// Each thread has its own tables, since a fork could leave shared ones locked.
void decode_byte_floats(DType dtype, const std::byte* in, std::span<double> out) {
  thread_local std::map<DType, std::vector<double>> tables;
  std::vector<double>& table = tables[dtype];
  while (table.size() < 256) table.push_back(decode_small_float(dtype, table.size()));
  for (double& value : out) value = table[std::to_integer<std::size_t>(*in++)];
}

bool encode_byte_floats(std::span<const double> in, DType dtype, std::byte* out) {
  thread_local std::map<DType, std::vector<std::uint16_t>> tables;
  std::vector<std::uint16_t>& table = tables[dtype];
  while (table.size() < std::size_t{1} << (64 - kDropped))
    table.push_back(encode_small_float(dtype, std::bit_cast<double>(table.size() << kDropped)).value_or(kMisfit));
  unsigned all = 0;
  for (const std::uint16_t* codes = table.data(); const double value : in) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const std::uint16_t code = codes[bits >> kDropped | unsigned{bits << (64 - kDropped) != 0}];
    all |= code;
    *out++ = static_cast<std::byte>(code);
  }
  return all < kMisfit;
}

}  // namespace stoker
