#include "stoker/pack.h"

#include <algorithm>
#include <set>

#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "datasets/io/listing.h"
#include "datasets/reader.h"
#include "lib/storage/preamble.h"
#include "stoker/dataset.h"

namespace stoker {
namespace {

// A dataset does not remember the casts that it was packed with.
std::string cast_advice(const Columns& block, const Schema& joins) {
  for (const auto& [name, column] : block) {
    if (!joins.find(name) || !column.typed() || column.dtype() == joins.at(name).dtype) continue;
    const DType dtype = joins.at(name).dtype;
    return message(" To convert it, cast ", in_quotes(name), " to ", dtype, ", as --cast does.",
                   dtype == DType::bytes ? " That does not decode Base64, in which an export to JSON has bytes." : "");
  }
  return {};
}

Progress pack_once(const std::vector<Input>& inputs, const std::filesystem::path& destination,
                   const PackOptions& options, Survey survey) {
  Reader reader(inputs, options.source, survey, destination);
  Writer writer(destination, options.writer);
  Progress progress;
  bool has_fields = false;
  while (const std::optional<Columns> block = reader.next()) {
    try {
      writer.append_columns(*block);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::io) throw;
      fail(error.code(), reader.current(), ": ", error.what(),
           error.code() == ErrorCode::mismatch ? cast_advice(*block, options.source.joins) : "");
    }
    for (const auto& [name, column] : *block) has_fields |= column.typed() || options.source.joins.find(name);
    progress = {progress.rows + row_count(*block), progress.bytes + byte_count(*block), reader.progress()};
    if (options.progress) options.progress(progress);
  }
  // A file with no field is more likely a mistake than a dataset with none is.
  const auto is_dataset = [](const Input& input) { return is_file(input.path / kManifestName); };
  if (!has_fields && !std::ranges::all_of(inputs, is_dataset))
    fail(ErrorCode::corrupt, reader.current(), ": it is empty: there is no field to pack");
  in_context([&] { writer.adopt_metadata(reader.findings().metadata, reader.findings().field_metadata); },
             reader.current());
  writer.commit();
  progress.fraction = 1;
  return progress;
}

}  // namespace

// Types are guessed from a sample, which nearly always gives what all the input would. If not, it starts again.
Progress pack(const std::vector<Input>& inputs, const std::filesystem::path& destination, const PackOptions& options) {
  PackOptions once = options;
  if (options.writer.mode == Mode::append && is_file(destination / kManifestName))
    once.source.joins = Dataset::open(destination).schema();
  std::set<std::string> warned;
  once.source.warn = [&](const std::string& text) {
    if (options.source.warn && warned.insert(text).second) options.source.warn(text);
  };
  try {
    return pack_once(inputs, destination, once, Survey::sample);
  } catch (const SampleTooSmall&) {
    try {
      return pack_once(inputs, destination, once, Survey::whole);
    } catch (const SampleTooSmall&) {
      fail(ErrorCode::io, inputs.front().path, ": the input changed while it was read");
    }
  }
}

}  // namespace stoker
