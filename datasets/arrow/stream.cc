#include <algorithm>
#include <cerrno>
#include <memory>

#include "datasets/arrow/nesting.h"
#include "datasets/format/blocks.h"
#include "stoker/arrow.h"

namespace stoker {
namespace {

using namespace arrow;  // NOLINT(google-build-using-namespace): this folder's own.

class Stream {
 public:
  explicit Stream(const Dataset& dataset) : dataset_(dataset), nesting_(dataset.schema()) {
    Columns none;
    for (const Field& field : dataset.schema()) none.emplace_back(field.name, Column(field.dtype, field.shape));
    empty_ = nesting_.record_batch(std::move(none));
    empty_.name.clear();
    empty_.metadata = dataset.metadata();
  }

  void schema(ArrowSchema& out) { export_schema(empty_, out); }

  void next(ArrowArray& out) {
    out = {};
    const std::int64_t count = std::min(block_rows_, dataset_.size() - row_);
    if (count == 0) return;
    Columns block = dataset_.columns(row_, count);
    block_rows_ = next_block_rows(block);
    OutputArray batch = nesting_.record_batch(std::move(block));
    batch.length = count;  // Even without fields.
    export_array(batch, out);
    row_ += count;
  }

  template <auto method, typename Out>
  static int call(ArrowArrayStream* stream, Out* out) {
    try {
      (of(stream).*method)(*out);
      return 0;
    } catch (const std::exception& error) {
      of(stream).error_ = error.what();
      return EIO;
    }
  }
  static const char* last_error(ArrowArrayStream* stream) { return of(stream).error_.c_str(); }
  static void release(ArrowArrayStream* stream) {
    delete &of(stream);
    stream->release = nullptr;
  }

 private:
  static Stream& of(ArrowArrayStream* stream) { return *static_cast<Stream*>(stream->private_data); }

  Dataset dataset_;
  Nesting nesting_;
  OutputArray empty_;
  std::int64_t row_ = 0;
  std::int64_t block_rows_ = kFirstBlockRows;
  std::string error_;
};

}  // namespace

void to_arrow(const Dataset& dataset, ArrowArrayStream* stream) {
  *stream = {Stream::call<&Stream::schema>, Stream::call<&Stream::next>, Stream::last_error, Stream::release,
             new Stream(dataset)};
}

}  // namespace stoker
