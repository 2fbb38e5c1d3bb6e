#include "datasets/mds/shard.h"

#include <algorithm>

#include "datasets/format/context.h"
#include "datasets/io/decompress.h"
#include "lib/tensor/bits.h"

namespace stoker::mds {
namespace {

constexpr std::uint64_t kWord = sizeof(std::uint32_t);
constexpr std::uint64_t kMaxConfigBytes = std::uint64_t{16} << 20;
constexpr std::int64_t kMaxSamples = std::int64_t{1} << 26;

}  // namespace

ShardReader::ShardReader(const std::filesystem::path& path) {
  if (path.extension() == ".br" || path.extension() == ".snappy") {
    fail(ErrorCode::unsupported, "shards compressed with Brotli or Snappy must be decompressed first");
  }
  stream_ = open_by_extension(path);
  samples_ = load<std::uint32_t>(stream_->take(kWord, "the header").bytes.data());
  if (samples_ > kMaxSamples)
    fail(ErrorCode::limit, "it claims ", samples_, " samples, and the limit is ", kMaxSamples);
  offsets_ = stream_->take((samples_ + 1) * kWord, "the table of samples");
  const std::uint64_t config = offset(0) - (samples_ + 2) * kWord;
  if (config > kMaxConfigBytes) fail(ErrorCode::corrupt, "this is not an MDS shard, or its header is damaged");
  columns_ = parse_columns(as_text(stream_->take(config, "the list of columns").bytes));
}

std::uint32_t ShardReader::offset(std::int64_t sample) const {
  return load<std::uint32_t>(&offsets_.bytes[sample * kWord]);
}

Records ShardReader::next() {
  Records samples;
  const auto read = [&] {
    for (; position_ < samples_ && !samples.full(); ++position_) {
      if (offset(position_ + 1) < offset(position_)) fail(ErrorCode::corrupt, "it ends before it starts");
      stream_->buffered(1);
      stream_->append_exactly(samples.buffer(), offset(position_ + 1) - offset(position_), "the sample");
      samples.end_record();
    }
  };
  in_context(read, "sample ", position_);
  if (position_ == samples_ && !stream_->at_end()) fail(ErrorCode::corrupt, "more bytes follow the last sample");
  return samples;
}

void split_sample(std::span<const std::byte> sample, std::span<const ColumnSpec> columns,
                  std::vector<std::span<const std::byte>>& values) {
  const auto check = [](bool fits) {
    if (!fits) fail(ErrorCode::corrupt, "the sizes of its columns do not add up to its own");
  };
  std::uint64_t used = kWord * std::ranges::count(columns, 0U, &ColumnSpec::size);
  check(used <= sample.size());
  const std::byte* sizes = sample.data();
  values.clear();
  for (const ColumnSpec& column : columns) {
    const std::uint32_t size =
        column.size != 0 ? column.size : load<std::uint32_t>(std::exchange(sizes, sizes + kWord));
    check(size <= sample.size() - used);
    values.push_back(sample.subspan(used, size));
    used += size;
  }
  check(used == sample.size());
}

}  // namespace stoker::mds
