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

using Json = nlohmann::ordered_json;

constexpr auto kHuggingFaceKey = "huggingface";

// Anything but an object if there is none.
Json hugging_face_notes(const Metadata& metadata) {
  const auto found = metadata.find(kHuggingFaceKey);
  const auto is_shallow = [](int depth, auto&&...) { return depth < 256; };  // Comparing and printing recurse.
  return found == metadata.end() ? Json() : Json::parse(found->second, is_shallow, /*allow_exceptions=*/false);
}

// Whether the two give some column's class number different names.
bool classes_differ(const Json& a, const Json& b) {
  if (a.is_array() && b.is_array()) return !a.empty() && !b.empty() && classes_differ(a[0], b[0]);
  if (!a.is_object() || !b.is_object()) return false;
  for (const auto& [key, value] : a.items()) {
    if (b.contains(key) && (key == "names" && value.is_array() ? value != b[key] : classes_differ(value, b[key])))
      return true;
  }
  return false;
}

// Leaves out what describes one table alone, and would be untrue of any view, append or merge.
Metadata to_adopt(Metadata metadata, const Metadata& known) {
  metadata.erase("pandas");  // Its index.
  Json notes = hugging_face_notes(metadata);
  if (!notes.is_object()) return metadata;
  if (notes.erase("fingerprint") > 0) metadata[kHuggingFaceKey] = notes.dump();
  // Columns may come and go, as in any writer.
  if (const Json old = hugging_face_notes(known); old.is_object() && !classes_differ(old, notes))
    metadata.erase(kHuggingFaceKey);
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
