#include <algorithm>
#include <ostream>
#include <utility>

#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"
#include "stoker/number.h"
#include "stoker/schema.h"
#include "stoker/tensor.h"
#include "stoker/tensor_example_vector.h"
#include "stoker/tensor_map.h"

namespace stoker {
namespace {

constexpr std::size_t kItemsShown = 8;
constexpr std::size_t kTextShown = 60;

// `print_next` prints one item at each call.
template <typename Print>
std::ostream& print_list(std::ostream& out, std::string_view brackets, std::size_t count, std::size_t most,
                         Print print_next) {
  out << brackets[0];
  for (std::size_t i = 0; i < std::min(count, most); ++i) {
    if (i > 0) out << ", ";
    print_next(i);
  }
  return out << (count > most ? ", ..." : "") << brackets[1];
}

void print_element(std::ostream& out, const Tensor& tensor, std::int64_t index) {
  const DTypeInfo& info = dtype_info(tensor.dtype());
  const std::byte* bytes = tensor.bytes().data();
  if (info.kind == DTypeKind::text) {
    const std::string_view text = tensor.text(index);
    out << in_quotes(text.substr(0, kTextShown)) << (text.size() > kTextShown ? "..." : "");
  } else if (info.kind == DTypeKind::complex) {
    const DType part = info.bits == 64 ? DType::float32 : DType::float64;
    out << std::complex(read_number(part, bytes, 2 * index).as_double(),
                        read_number(part, bytes, 2 * index + 1).as_double());
  } else if (info.kind == DTypeKind::floating && info.bits < 64) {
    out << read_number(info.dtype, bytes, index).as_double();  // All of a double's digits would be noise.
  } else {
    out << read_number(info.dtype, bytes, index);
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  if (!tensor.defined()) return out << "undefined";
  out << type_name(tensor.dtype(), tensor.shape()) << ' ';
  return print_list(out, "{}", tensor.size(), kItemsShown, [&](std::int64_t i) { print_element(out, tensor, i); });
}

std::ostream& operator<<(std::ostream& out, const TensorExample& example) { return out << example.data; }

std::ostream& operator<<(std::ostream& out, const TensorExampleVector& examples) {
  return print_list(out, "[]", examples.size(), kItemsShown, [&](std::size_t i) { out << examples[i]; });
}

std::ostream& operator<<(std::ostream& out, const TensorMap& map) {
  return print_list(out, "{}", map.size(), map.size(), [&, entry = map.begin()](std::size_t) mutable {
    out << printable(entry->first) << ": " << entry->second;
    ++entry;
  });
}

std::ostream& operator<<(std::ostream& out, const Schema& schema) {
  return print_list(out, "{}", schema.size(), 4 * kItemsShown,
                    [&](std::size_t i) { out << printable(schema[i].name) << ": " << schema[i].type(); });
}

}  // namespace stoker
