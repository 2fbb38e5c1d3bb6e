#include <algorithm>

#include "datasets/arrow/flatten.h"
#include "lib/tensor/message.h"
#include "stoker/arrow.h"
#include "stoker/interrupt.h"

namespace stoker {

void append_arrow(Writer& writer, ArrowArrayStream* stream) {
  using namespace arrow;  // NOLINT(google-build-using-namespace): this folder's own.
  if (stream->release == nullptr) fail(ErrorCode::invalid_argument, "the Arrow stream has already been read");
  Owned<ArrowArrayStream> source;
  std::swap<ArrowArrayStream>(source, *stream);
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* cause = source.get_last_error(&source);
    fail(ErrorCode::io, "the Arrow stream failed at row ", writer.size(), ": ",
         cause == nullptr ? std::generic_category().message(status) : printable(cause));
  };

  Owned<ArrowSchema> schema;
  check(source.get_schema(&source, &schema));
  const Flattened fields = flatten({schema, nullptr}, {}, writer.schema());
  const std::int64_t rows_before = writer.size();
  for (std::int64_t block_rows = kFirstBlockRows;;) {
    Owned<ArrowArray> batch;
    check(source.get_next(&source, &batch));
    if (batch.release == nullptr) break;
    for (std::int64_t first = 0; first < batch.length;) {
      const std::int64_t count = std::min(block_rows, batch.length - first);
      const Flattened block = flatten({schema, &batch}, {first, count}, writer.schema());
      writer.append_columns(block.columns);
      if (count == block_rows) block_rows = next_block_rows(block.columns, count);
      first += count;
      poll_interrupt();
    }
  }
  if (writer.size() == rows_before) writer.append_columns(fields.columns);

  for (const auto& [name, path] : fields.paths) {
    const bool nested = path.size() > 1 || path.front().lists > 0;
    if (nested && writer.schema().find(name))
      writer.set_field_metadata(name, std::string(kNestedPathKey), encode_path(path));
  }
  for (auto& [name, value] : parse_metadata(schema.metadata)) {
    // pandas describes one frame's index there, which would be untrue of any view, append or merge.
    if (name != "pandas") writer.set_metadata(name, std::move(value));
  }
}

}  // namespace stoker
