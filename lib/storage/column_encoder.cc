#include "lib/storage/column_encoder.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "lib/storage/codec_choice.h"
#include "lib/storage/digest.h"
#include "lib/storage/row_chunks.h"
#include "lib/storage/value_codec.h"
#include "lib/tensor/bits.h"

namespace stoker {
namespace {

// Returns where each row's stored bytes end.
std::vector<std::uint64_t> compress(const Column& column, const ValueEncoder& encoder, const Helpers& helpers,
                                    std::vector<ByteBuffer>& pieces) {
  const std::vector<std::int64_t> starts = row_chunks(column);
  std::vector<std::uint64_t> ends(column.size());
  pieces.resize(starts.size() - 1);
  helpers.for_each(pieces.size(), [&](std::size_t i) {
    ByteBuffer piece;
    for (std::int64_t row = starts[i]; row < starts[i + 1]; ++row) {
      encoder.encode(column.bytes(row), piece);
      ends[row] = piece.size();
    }
    pieces[i].append(piece.bytes());  // Without the room to spare.
  });
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    for (std::int64_t row = starts[i]; row < starts[i + 1]; ++row) ends[row] += ends[starts[i] - 1];
  }
  return ends;
}

// False if an entry does not fit.
template <typename Entry>
bool write_index(const Column& column, std::span<const std::uint64_t> compressed_ends, EncodedColumn& out) {
  const ColumnHeader& header = out.header;
  out.header.index_width = sizeof(Entry);
  out.index.truncate(0);
  std::byte* at = out.index.extend(column.size() * header.record_entries() * sizeof(Entry)).data();
  std::uint64_t all_bits = 0;
  const auto put = [&](std::uint64_t entry) {
    all_bits |= entry;
    store(std::exchange(at, at + sizeof(Entry)), static_cast<Entry>(entry));
  };
  const auto shape = header.field.shape.dims();
  for (std::int64_t row = 0; row < column.size(); ++row) {
    const bool present = column.present(row);
    put(2 * (header.compressed() ? compressed_ends[row] : column.offset(row + 1)) + (present ? 0 : 1));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == kFree) put(present ? column.dims(row)[axis] : 0);
    }
    if (header.compressed() && is_text(header.field.dtype)) put(column.bytes(row).size());
  }
  return all_bits <= std::numeric_limits<Entry>::max();
}

}  // namespace

void make_truths_one(Column& column) {
  if (column.dtype() != DType::boolean ||
      std::ranges::fold_left(column.bytes(), std::byte{}, std::bit_or()) <= std::byte{1})
    return;
  Column plain;
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (!column.present(row)) {
      plain.push_absent();
      continue;
    }
    const std::span out = plain.emplace_back(DType::boolean, Shape(column.dims(row)), column.bytes(row).size());
    std::ranges::transform(column.bytes(row), out.begin(), [](std::byte byte) { return std::min(byte, std::byte{1}); });
  }
  column = std::move(plain);
}

EncodedColumn encode_column(const std::string& name, const Column& column, Compression compression,
                            const Helpers& helpers) {
  EncodedColumn out{{.field = {name, column.dtype(), column.shape(), column.absent_count() > 0},
                     .value_bytes = column.bytes().size(),
                     .digest = column_digest(column, helpers)}};
  std::vector<std::uint64_t> compressed_ends;
  if (auto choice = compression.codec == Codec::zstd ? choose_codec(column, compression.level) : std::nullopt) {
    out.header.frame_size = kFrameSize;
    out.header.planes = choice->planes;
    out.dictionary = std::move(choice->dictionary);
    const ValueEncoder encoder(compression.level, choice->planes, out.dictionary.bytes());
    compressed_ends = compress(column, encoder, helpers, out.compressed);
  }
  if (out.header.needs_index() && !write_index<std::uint32_t>(column, compressed_ends, out)) {
    write_index<std::uint64_t>(column, compressed_ends, out);
  }
  return out;
}

}  // namespace stoker
