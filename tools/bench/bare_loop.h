#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

namespace stoker {

// The limit for a warm loader: a bare loop that copies the dataset's rows, in shuffled order, from the
// same pages into batch buffers. The permutation and every address are worked out beforehand, nothing is
// checked, and batches come in no order. Ragged rows are padded, and compressed ones go through zstd.
// It leaves out fields that make up under 5% of the bytes, such as labels, and shards past the first 4 GiB.
class BareLoop {
 public:
  BareLoop(const std::filesystem::path& dataset, std::int64_t batch_size);
  BareLoop(const BareLoop&) = delete;
  BareLoop& operator=(const BareLoop&) = delete;
  ~BareLoop();

  // In one run.
  std::int64_t rows() const;
  double rows_per_second(int threads);

 private:
  struct Plan;

  std::unique_ptr<Plan> plan_;
};

// The limit for a cold one: the bytes a second of reading the shards in order, past the page cache.
// It stops after 8 GiB.
double direct_read_rate(const std::filesystem::path& dataset);

}  // namespace stoker
