#include <algorithm>
#include <nlohmann/json.hpp>

#include "datasets/arrow/conventions.h"
#include "datasets/arrow/flatten.h"
#include "datasets/format/blocks.h"
#include "lib/tensor/message.h"
#include "stoker/arrow.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

// What Hugging Face says of the columns, beside a fingerprint that each table has of its own.
nlohmann::json hugging_face_info(const Metadata& metadata) {
  const auto found = metadata.find("huggingface");
  if (found == metadata.end()) return nullptr;
  const auto is_shallow = [](int depth, auto&&...) { return depth < 256; };  // Copying and comparing recurse.
  const auto json = nlohmann::json::parse(found->second, is_shallow, /*allow_exceptions=*/false);
  return json.is_object() ? json.value("info", nlohmann::json()) : nullptr;
}

Metadata to_adopt(Metadata metadata, const Metadata& known) {
  metadata.erase("pandas");  // It describes one frame's index, which would be untrue of any view, append or merge.
  if (const nlohmann::json info = hugging_face_info(metadata); !info.is_null() && info == hugging_face_info(known))
    metadata.erase("huggingface");
  return metadata;
}

std::map<std::string, Metadata> nested_paths(const arrow::Flattened& fields) {
  std::map<std::string, Metadata> paths;
  for (const auto& [name, path] : fields.paths) {
    if (path.size() > 1 || path.front().lists > 0) paths[name].emplace(kNestedPathKey, encode_path(path));
  }
  return paths;
}

}  // namespace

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
  writer.adopt_metadata(to_adopt(parse_metadata(schema.metadata), writer.metadata()), nested_paths(fields), [&] {
    const std::int64_t rows_before = writer.size();
    for (std::int64_t block_rows = kFirstBlockRows;;) {
      Owned<ArrowArray> batch;
      check(source.get_next(&source, &batch));
      if (batch.release == nullptr) break;
      for (std::int64_t first = 0; first < batch.length;) {
        const std::int64_t count = std::min(block_rows, batch.length - first);
        const Flattened block = flatten({schema, &batch}, {first, count}, writer.schema());
        writer.append_columns(block.columns);
        if (count == block_rows) block_rows = next_block_rows(block.columns);
        first += count;
        poll_interrupt();
      }
    }
    if (writer.size() == rows_before) writer.append_columns(fields.columns);
  });
}

}  // namespace stoker
