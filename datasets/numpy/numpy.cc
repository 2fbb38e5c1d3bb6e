#include "datasets/numpy/numpy.h"

#include <optional>
#include <utility>
#include <vector>

#include "datasets/format/context.h"
#include "datasets/format/file_names.h"
#include "datasets/io/archive_reader.h"
#include "datasets/io/decompress.h"
#include "datasets/io/file.h"
#include "datasets/numpy/header.h"

namespace stoker {
namespace {

// An archive that is read in many places at once takes a descriptor and a window for each. So members
// are read whole while they fit in this.
constexpr std::uint64_t kMostHeldBytes = std::uint64_t{64} << 20;
constexpr std::uint64_t kMostHeldMemberBytes = kChunkBytes;

std::unique_ptr<Stream> open_member(const Reopen& reopen, std::size_t index) {
  std::unique_ptr<ArchiveReader> archive = ArchiveReader::zip(reopen);
  for (std::size_t i = 0; i <= index; ++i) archive->next();
  return archive;
}

std::unique_ptr<Stream> hold_member(ArchiveReader& archive, std::uint64_t size) {
  SharedBytes bytes = archive.take(size, "the member");
  archive.finish_member();
  return open_memory(std::move(bytes));
}

std::string npy_field(const std::filesystem::path& path) {
  return read_npy_header(*open_decompressed(path)).members.front().name.empty() ? file_stem(path) : "";
}

std::unique_ptr<Source> read_npz(const Reopen& reopen, const SourceOptions& options) {
  const std::unique_ptr<ArchiveReader> archive = ArchiveReader::zip(reopen);
  std::vector<Array> arrays;
  std::uint64_t held = 0;
  for (std::size_t index = 0; const std::optional<ArchiveReader::Member> member = archive->next(); ++index) {
    std::string name = member->name;
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    if (!is_wanted(options, name)) continue;
    const std::uint64_t size = archive->remaining().value_or(0);
    const bool hold = size <= kMostHeldMemberBytes && (options.one_row || (held += size) <= kMostHeldBytes);
    const auto open = [&] { return open_npy(hold ? hold_member(*archive, size) : open_member(reopen, index), name); };
    arrays.push_back(in_context(open, "array ", Quoted{name}));
  }
  return array_source(std::move(arrays), options.one_row);
}

}  // namespace

Array open_npy(std::unique_ptr<Stream> stream, std::string name) {
  ArrayLayout layout = read_npy_header(*stream);
  return {std::move(layout), std::move(stream), std::move(name)};
}

Format npy_format() {
  return {
      .name = "npy",
      .extensions = {".npy"},
      .starts_like = [](std::string_view head) { return head.starts_with(kNpyMagic); },
      .lone_field = npy_field,
      .open =
          [](const std::filesystem::path& path, const SourceOptions& options) {
            return array_source(open_npy(open_decompressed(path)), options.one_row);
          },
      .sink = write_npy,
  };
}

Format npz_format() {
  return {
      .name = "npz",
      .extensions = {".npz"},
      .seeks = true,
      .open =
          [](const std::filesystem::path& path, const SourceOptions& options) {
            return read_npz([path](std::uint64_t offset) { return open_file(path, offset); }, options);
          },
      .sink = write_npz,
  };
}

}  // namespace stoker
