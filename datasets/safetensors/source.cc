#include <algorithm>
#include <set>

#include "datasets/format/context.h"
#include "datasets/format/file_names.h"
#include "datasets/safetensors/header.h"
#include "datasets/safetensors/safetensors.h"
#include "datasets/weights/weights.h"
#include "lib/interop/model_folder.h"
#include "lib/storage/mapping.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::size_t kSizeBytes = 8;

std::string_view header_text(std::string_view file) {
  if (file.size() <= kSizeBytes || file[kSizeBytes] != '{') fail(ErrorCode::corrupt, "not a safetensors file");
  const auto size = load<std::uint64_t>(reinterpret_cast<const std::byte*>(file.data()));
  if (size > file.size() - kSizeBytes) fail(ErrorCode::corrupt, "cut short: its header claims ", size, " bytes");
  if (size > safetensors::kMaxHeaderSize) fail(ErrorCode::limit, "its header is past the limit of 100 MB");
  return file.substr(kSizeBytes, size);
}

bool is_index(const std::filesystem::path& path) { return plain_name(path).ends_with(".json"); }

struct Model {
  void add_file(const SharedBytes& file) {
    const std::string_view text = header_text(file.text());
    auto header = safetensors::Header::parse(text);
    metadata.emplace(message(safetensors::kHeaderKey, ++files), text);
    metadata.merge(header.metadata);
    std::string_view rest = file.text().substr(kSizeBytes + text.size());
    for (const safetensors::Entry& entry : header.entries) {
      if (entry.size() > rest.size()) fail(ErrorCode::corrupt, "cut short, inside tensor ", in_quotes(entry.name));
      weights.push_back(
          {entry.name, Tensor(entry.dtype, entry.shape, bytes_of(rest.substr(0, entry.size())), file.owner)});
      rest.remove_prefix(entry.size());
    }
    if (!rest.empty()) fail(ErrorCode::corrupt, rest.size(), " bytes at its end belong to no tensor");
  }

  void add_indexed_files(const std::filesystem::path& path) {
    const safetensors::WeightMap index = safetensors::parse_index(map_file(path).text());
    std::set<std::string> names;
    for (const auto& [tensor, file] : index) names.insert(file);
    auto folder = interop::ModelFolder::of(path);
    safetensors::WeightMap found;
    for (const std::string& name : names) {
      const SharedBytes& file = folder.file(name);
      const auto add = [&] {
        const std::size_t first = weights.size();
        add_file(file);
        for (const NamedTensor& weight : std::span(weights).subspan(first)) {
          const auto [other, added] = found.emplace(weight.name, name);
          if (!added)
            fail(ErrorCode::corrupt, "tensor ", in_quotes(weight.name), " is in ", in_quotes(other->second), " too");
        }
      };
      in_context(add, printable(name));
    }
    for (const auto& [tensor, file] : index) {
      if (!found.contains(tensor))
        fail(ErrorCode::corrupt, "tensor ", in_quotes(tensor), " is missing from ", in_quotes(file));
    }
  }

  std::vector<NamedTensor> weights;
  Metadata metadata;
  int files = 0;
};

std::unique_ptr<Source> open_weights(const std::filesystem::path& path, const SourceOptions& /*options*/) {
  Model model;
  if (is_index(path)) {
    model.add_indexed_files(path);
  } else {
    model.add_file(map_file(path));
  }
  return source_of(as_one_row(model.weights), std::move(model.metadata));
}

// Each file becomes a row, so files that differ in their tensors are most likely parts that have lost their index.
Opener expect_whole_models(std::span<const std::filesystem::path> paths, const SourceOptions& /*options*/,
                           Survey /*survey*/) {
  if (paths.size() < 2 || std::ranges::any_of(paths, is_index)) return open_weights;
  const auto header_of = [](const std::filesystem::path& path) {
    return in_context([&] { return std::string(header_text(map_file(path).text())); }, path);
  };
  const std::string first = header_of(paths.front());
  for (const std::filesystem::path& path : paths.subspan(1)) {
    if (header_of(path) == first) continue;
    fail(ErrorCode::mismatch, path, ": its tensors or metadata differ from those of ", paths.front(),
         ". If they are parts of one model, its index is needed: pack the file NAME", kSafetensorsIndexExtension, ".");
  }
  return open_weights;
}

// For a part such as model-00001-of-00002.safetensors, model.safetensors.index.json if that is beside it.
std::filesystem::path index_of(const std::filesystem::path& path) {
  const std::string name = path.filename();
  const std::size_t of = name.rfind("-of-");
  if (of == std::string::npos || of == 0 || !plain_name(path).ends_with(".safetensors")) return {};
  const auto index = path.parent_path() / name.substr(0, name.rfind('-', of - 1)).append(kSafetensorsIndexExtension);
  std::error_code error;
  return exists(index, error) ? index : std::filesystem::path();
}

}  // namespace

Format safetensors_format() {
  return {.name = "safetensors",
          .extensions = {".safetensors", kSafetensorsIndexExtension},
          .seeks = true,
          .belongs_to = index_of,
          .survey = expect_whole_models,
          .sink = write_safetensors};
}

}  // namespace stoker
