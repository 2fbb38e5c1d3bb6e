#include "datasets/format/file_names.h"

#include <algorithm>
#include <array>

namespace stoker {
namespace {

constexpr std::array<std::string_view, 9> kCompressorExtensions = {".gz",   ".gzip", ".zlib", ".zz", ".zst",
                                                                   ".zstd", ".xz",   ".bz2",  ".lz4"};

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  return lower;
}

std::string without_digits(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

std::string_view compressor_extension(const std::filesystem::path& path) {
  const std::string name = lower_case(path.filename().native());
  for (const std::string_view extension : kCompressorExtensions) {
    if (name.ends_with(extension)) return extension;
  }
  return {};
}

std::string plain_name(const std::filesystem::path& path) {
  const std::string name = lower_case(path.filename().native());
  return name.substr(0, name.size() - compressor_extension(path).size());
}

std::string file_stem(const std::filesystem::path& path) {
  return std::filesystem::path(path.filename().native().substr(0, plain_name(path).size())).stem();
}

}  // namespace stoker
