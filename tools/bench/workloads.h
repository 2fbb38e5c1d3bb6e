#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "stoker/loader.h"
#include "stoker/writer.h"

namespace stoker {

struct Workload {
  // Shuffled, stacked and padded.
  LoaderOptions options(int threads) const;
  // Its rows over and over, to at least this many bytes. That is packed beside it, and kept.
  Workload repeated_to(double bytes) const;

  std::string name;
  std::int64_t batch_size;
  std::filesystem::path path;
};

// Packs the workloads into a folder when they are first needed, and keeps them there.
//
//   A  60,000 x uint8[28,28] and a label: Fashion-MNIST     D  200,000 x int32[?], around 300 long
//   B  250,000 x uint16[2048]                               E  8,000,000 x float32[16]
//   C  8,000 x uint8[224,224,3] and a label
//
// B and D are cut from the uint16 token ids in FOLDER/tokens.bin. Without that file, or Debian's
// Fashion-MNIST, their content is random, and so says nothing about compression.
class Workloads {
 public:
  Workloads(std::filesystem::path folder, std::vector<std::string> chosen)
      : folder_(std::move(folder)), chosen_(std::move(chosen)) {}

  // Those of the letters that were chosen.
  std::vector<Workload> among(std::string_view letters, Codec codec = Codec::none) const;
  bool has_real_content(const std::string& name) const;
  // Rows like E's, in this many shards.
  std::filesystem::path table(std::int64_t rows, std::int64_t shards) const;

 private:
  void fill(const std::string& name, Writer& writer) const;

  std::filesystem::path folder_;
  std::vector<std::string> chosen_;
};

// Log-normal, with this median.
std::vector<std::int64_t> document_lengths(std::int64_t count, double median, double sigma);

}  // namespace stoker
