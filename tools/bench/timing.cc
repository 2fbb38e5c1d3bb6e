#include "tools/bench/timing.h"

#include <array>

namespace stoker {
namespace {

void read_from(const Tensor& tensor) {
  if (tensor.bytes().empty()) return;
  [[maybe_unused]] const volatile std::byte last = tensor.bytes().back();
}

}  // namespace

std::int64_t consume_pass(Loader& loader, double most_seconds) {
  constexpr std::int64_t kStepsBetweenClocks = 16;
  const auto start = std::chrono::steady_clock::now();
  std::int64_t rows = 0;
  std::int64_t steps = 0;
  for (const Batch& batch : loader) {
    for (const Batch::Entry& entry : batch.entries()) {
      if (entry.tensor.defined()) {
        read_from(entry.tensor);
      } else {
        for (const TensorExample& example : batch.examples(entry.name)) read_from(example.data);
      }
    }
    rows += std::ssize(batch);
    if (++steps % kStepsBetweenClocks == 0 &&
        std::chrono::steady_clock::now() - start > std::chrono::duration<double>(most_seconds)) {
      break;
    }
  }
  return rows;
}

double rows_per_second(Loader& loader, std::int64_t least_rows) {
  std::int64_t rows = 0;
  const double seconds = seconds_of([&] {
    while (rows < least_rows) rows += consume_pass(loader);
  });
  return static_cast<double>(rows) / seconds;
}

LoaderOptions with_padding(LoaderOptions options, const Schema& schema) {
  for (const Field& field : schema) {
    std::array<std::byte, 16> element{};
    if (dtype_info(field.dtype).bits < 8 || !write_number(field.dtype, element.data(), 0, 0)) continue;
    if (!field.shape.is_fixed()) options.pad.try_emplace(field.name, 0);
    if (field.optional) options.fill.try_emplace(field.name, 0);
  }
  return options;
}

}  // namespace stoker
