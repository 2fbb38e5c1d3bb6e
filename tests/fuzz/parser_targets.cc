// One target for each folder of samples.py. The input is a byte that picks a sample, then that sample's files.
#include <algorithm>
#include <bit>
#include <set>

#include "lib/storage/hash.h"
#include "lib/tensor/bits.h"
#include "stoker/source.h"
#include "tests/fuzz/target.h"

namespace stoker::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNextFile = "\nNEXT\n";

std::vector<fs::path> sorted_entries(const fs::path& folder) {
  const std::set<fs::path> entries{fs::directory_iterator(folder), fs::directory_iterator()};
  return {entries.begin(), entries.end()};
}

// Gives each record's length and data their right checksums.
void seal_tfrecord(std::string& file) {
  const std::span bytes = std::as_writable_bytes(std::span(file));
  const auto seal = [&](std::size_t& at, std::uint64_t size) {
    if (size > bytes.size() || at + size + 4 > bytes.size()) return false;
    std::uint32_t crc = ~0U;
    for (const std::byte byte : bytes.subspan(at, size)) {
      crc ^= std::to_integer<std::uint32_t>(byte);
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0x82F63B78);
    }
    store(&bytes[at + size], std::rotr(~crc, 15) + 0xA282EAD8);
    at += size + 4;
    return true;
  };
  for (std::size_t at = 0; seal(at, 8) && seal(at, load<std::uint64_t>(&bytes[at - 12]));) {
  }
}

// `files` are the sample's, which give the names.
void read_as(const std::vector<fs::path>& files, const fs::path& folder, std::string_view input, bool one_row) {
  SourceOptions options{.one_row = one_row, .threads = 1};
  for (const fs::path& file : files) {
    std::string bytes(input.substr(0, input.find(kNextFile)));
    input.remove_prefix(std::min(bytes.size() + kNextFile.size(), input.size()));
    if (file.extension() == ".tfrecord") seal_tfrecord(bytes);
    if (file.stem() == "tokens") options = {.dtype = DType::uint16, .eos = 0, .threads = 1};
    write_file(folder / file.filename(), bytes);
  }
  SourceReader reader({{folder / files.front().filename()}}, options);
  for (int blocks = 0; blocks < 20; ++blocks) {
    const std::optional<Columns> block = reader.next();
    if (!block) break;
    for (const auto& [name, column] : *block) {
      hash64(column.bytes());
      for (std::int64_t row = 0; row < std::min<std::int64_t>(column.size(), 20); ++row) column[row];
    }
  }
}

Target parser_target(const fs::path& samples, const fs::path& scratch) {
  Target target;
  std::vector<std::pair<std::vector<fs::path>, fs::path>> kinds;
  for (const fs::path& sample : sorted_entries(samples)) {
    std::string& seed = target.seeds.emplace_back(1, static_cast<char>(2 * kinds.size()));
    const auto& [files, folder] = kinds.emplace_back(sorted_entries(sample), scratch / sample.filename());
    for (const fs::path& file : files) seed.append(read_file(file)).append(file == files.back() ? "" : kNextFile);
    fs::create_directory(folder);
    read_as(files, folder, std::string_view(seed).substr(1), false);  // A sample that is refused leads nowhere.
  }
  target.run = [kinds](const std::string& input) {
    if (input.empty()) return;
    const auto choice = static_cast<unsigned char>(input[0]);
    const auto& [files, folder] = kinds[choice / 2 % kinds.size()];
    read_as(files, folder, std::string_view(input).substr(1), choice % 2 != 0);
  };
  return target;
}

}  // namespace

Targets parser_targets(const fs::path& samples) {
  Targets targets;
  for (const fs::path& group : sorted_entries(samples)) {
    targets[group.filename()] = [group](const fs::path& scratch) { return parser_target(group, scratch); };
  }
  return targets;
}

}  // namespace stoker::fuzz
