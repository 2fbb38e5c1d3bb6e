#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "datasets/format/records.h"
#include "datasets/io/stream.h"
#include "datasets/mds/description.h"

namespace stoker::mds {

// A shard is a uint32 count of samples, the uint32 offsets of each and of the end, its columns as JSON, and the
// samples.
class ShardReader {
 public:
  explicit ShardReader(const std::filesystem::path& path);

  const std::vector<ColumnSpec>& columns() const { return columns_; }
  // The number of the next sample.
  std::int64_t position() const { return position_; }
  double progress() const { return stream_->progress(); }

  // A chunk's worth of samples; none at the end.
  Records next();

 private:
  std::uint32_t offset(std::int64_t sample) const;

  std::unique_ptr<Stream> stream_;
  SharedBytes offsets_;
  std::vector<ColumnSpec> columns_;
  std::int64_t samples_ = 0;
  std::int64_t position_ = 0;
};

// A sample is the uint32 sizes of the columns that have no fixed one, and then the columns.
void split_sample(std::span<const std::byte> sample, std::span<const ColumnSpec> columns,
                  std::vector<std::span<const std::byte>>& values);

}  // namespace stoker::mds
