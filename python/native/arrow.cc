#include "python/native/arrow.h"

#include "datasets/arrow/abi.h"

namespace stoker::python {
namespace {

constexpr const char* kName = "arrow_array_stream";

}  // namespace

ArrowArrayStream* stream_in(const nb::capsule& capsule) { return static_cast<ArrowArrayStream*>(capsule.data(kName)); }

nb::capsule stream_of(const Dataset& dataset) {
  using Stream = arrow::Owned<ArrowArrayStream>;
  auto stream = std::make_unique<Stream>();
  to_arrow(dataset, stream.get());
  return {stream.release(), kName, [](void* owned) noexcept { delete static_cast<Stream*>(owned); }};
}

}  // namespace stoker::python
