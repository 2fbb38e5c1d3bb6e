#include "datasets/idx/idx.h"

#include <bit>
#include <map>
#include <optional>
#include <utility>

#include "datasets/array/array_source.h"
#include "datasets/format/file_names.h"
#include "datasets/io/decompress.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

// Two zeros, the type and the rank. A big-endian uint32 follows for each dimension.
constexpr std::size_t kMagicBytes = 4;

std::optional<DType> idx_dtype(std::string_view head) {
  static const std::map<char, DType> dtypes = {{0x08, DType::uint8}, {0x09, DType::int8},    {0x0B, DType::int16},
                                               {0x0C, DType::int32}, {0x0D, DType::float32}, {0x0E, DType::float64}};
  if (head.size() < kMagicBytes || head[0] != 0 || head[1] != 0 || !dtypes.contains(head[2])) return std::nullopt;
  return dtypes.at(head[2]);
}

std::unique_ptr<Source> read_idx(std::unique_ptr<Stream> stream, const SourceOptions& options) {
  const SharedBytes magic = stream->take(kMagicBytes, "the header");
  const std::optional<DType> dtype = idx_dtype(as_text(magic.bytes));
  if (!dtype) fail(ErrorCode::corrupt, "this is not an IDX file");
  const std::uint64_t size = dtype_info(*dtype).bits / 8;
  ArrayLayout layout{.members = {{.dtype = *dtype, .size = size, .big_endian = size > 1}}, .item_size = size};
  for (int axis = 0; axis < std::to_integer<int>(magic.bytes.back()); ++axis) {
    layout.shape.push_back(std::byteswap(load<std::uint32_t>(stream->take(4, "the header").bytes.data())));
  }
  return array_source({std::move(layout), std::move(stream)}, options.one_row);
}

}  // namespace

Format idx_format() {
  return {
      .name = "idx",
      .extensions = {".idx", "-ubyte"},
      .starts_like = [](std::string_view head) { return idx_dtype(head).has_value(); },
      .lone_field = file_stem,
      .open = [](const std::filesystem::path& path,
                 const SourceOptions& options) { return read_idx(open_decompressed(path), options); },
  };
}

}  // namespace stoker
