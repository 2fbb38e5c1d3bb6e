#include "datasets/jsonl/spelling.h"

#include <fmt/compile.h>

#include <array>
#include <boost/beast/core/detail/base64.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "stoker/number.h"

namespace stoker {
namespace {

template <typename T>
void spell_plainly(T number, std::string& out) {
  std::array<char, 32> digits{};
  out.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number));
}

// With the digits of a float64, so that a reader gets the exact value of any narrower type too.
void spell_real(double number, std::string& out) {
  if (std::isnan(number)) {
    out += "NaN";
  } else if (std::isinf(number)) {
    out += number < 0 ? "-Infinity" : "Infinity";
  } else {
    const std::size_t start = out.size();
    spell_plainly(number, out);
    if (out.find_first_of(".e", start) == std::string::npos) out += ".0";
  }
}

void spell_base64(std::string_view bytes, std::string& out) {
  namespace base64 = boost::beast::detail::base64;
  const std::size_t start = out.size();
  out.append(base64::encoded_size(bytes.size()) + 2, '"');
  base64::encode(&out[start + 1], bytes.data(), bytes.size());
}

}  // namespace

void spell_string(std::string_view text, std::string& out) { out += nlohmann::json(text).dump(); }

void spell_element(const Tensor& tensor, std::int64_t index, std::string& out) {
  const DType dtype = tensor.dtype();
  const std::byte* array = tensor.bytes().data();
  switch (dtype_info(dtype).kind) {
    case DTypeKind::text:
      return dtype == DType::string ? spell_string(tensor.text(index), out) : spell_base64(tensor.text(index), out);
    case DTypeKind::boolean:
      out += array[index] == std::byte{0} ? "false" : "true";
      return;
    case DTypeKind::floating:
      return spell_real(read_number(dtype, array, index).as_double(), out);
    case DTypeKind::complex:
      for (const int part : {0, 1}) {
        out += part == 0 ? '[' : ',';
        spell_real(read_number(dtype == DType::complex64 ? DType::float32 : DType::float64, array, 2 * index + part)
                       .as_double(),
                   out);
      }
      out += ']';
      return;
    default:
      std::visit([&](auto number) { spell_plainly(number, out); }, read_number(dtype, array, index).value);
  }
}

}  // namespace stoker
