#include "datasets/recognize.h"

#include <fmt/ranges.h>

#include <string>

#include "datasets/format/context.h"
#include "datasets/format/file_names.h"
#include "datasets/formats.h"
#include "datasets/io/decompress.h"
#include "datasets/io/file.h"
#include "datasets/io/listing.h"

namespace stoker {
namespace {

bool is_readable(const Format& format) { return format.open || format.survey != nullptr; }

const Format* recognize_content(const std::filesystem::path& path) {
  const std::unique_ptr<Stream> raw = open_file(path);
  const auto sniff = [](Stream& stream) -> const Format* {
    for (const Format& format : all_formats()) {
      if (format.starts_like != nullptr && format.starts_like(stream.peek(512))) return &format;
    }
    return nullptr;
  };
  const Format* format = sniff(*raw);
  return format != nullptr ? format : sniff(*open_decompressed(path));
}

}  // namespace

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const Format& format : all_formats()) {
    if (is_readable(format)) names.emplace_back(format.name);
  }
  return names;
}

const Format& format_named(std::string_view name) {
  for (const Format& format : all_formats()) {
    if (format.name == name && is_readable(format)) return format;
  }
  fail(ErrorCode::invalid_argument, "there is no format ", in_quotes(name),
       fmt::format(". The formats are {}.", fmt::join(format_names(), ", ")));
}

const Format* format_by_extension(const std::filesystem::path& path) {
  const std::string name = plain_name(path);
  const Format* best = nullptr;
  std::size_t longest = 0;
  for (const Format& format : all_formats()) {
    for (const std::string_view extension : format.extensions) {
      if (extension.size() <= longest || !name.ends_with(extension)) continue;
      best = &format;
      longest = extension.size();
    }
  }
  return best;
}

const Format* recognize(const std::filesystem::path& path) {
  const auto find = [&]() -> const Format* {
    const bool folder = is_folder(path);
    for (const Format& format : all_formats()) {
      if (format.recognizes != nullptr && (format.reads_folders || !folder) && format.recognizes(path)) return &format;
    }
    if (folder) return nullptr;
    const Format* format = format_by_extension(path);
    return format != nullptr && is_readable(*format) ? format : recognize_content(path);
  };
  return in_context(find, path);
}

}  // namespace stoker
