#include <set>

#include "datasets/safetensors/header.h"
#include "datasets/safetensors/safetensors.h"
#include "datasets/weights/weights.h"
#include "lib/interop/model_folder.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

struct Model {
  void add_file(const interop::SharedBytes& file) {
    std::string_view rest = file.view;
    if (rest.size() <= 8 || rest[8] != '{') fail(ErrorCode::corrupt, "not a safetensors file");
    const auto size = load<std::uint64_t>(reinterpret_cast<const std::byte*>(rest.data()));
    rest.remove_prefix(8);
    if (size > rest.size()) fail(ErrorCode::corrupt, "cut short: its header claims ", size, " bytes");
    if (size > safetensors::kMaxHeaderSize) fail(ErrorCode::limit, "its header is past the limit of 100 MB");
    auto header = safetensors::Header::parse(rest.substr(0, size));
    metadata.emplace(message(safetensors::kHeaderKey, ++files), rest.substr(0, size));
    metadata.merge(header.metadata);
    rest.remove_prefix(size);
    for (const safetensors::Entry& entry : header.entries) {
      if (entry.size() > rest.size()) fail(ErrorCode::corrupt, "cut short, inside tensor ", in_quotes(entry.name));
      weights.push_back({entry.name, file.part(rest.substr(0, entry.size())).as_tensor(entry.dtype, entry.shape)});
      rest.remove_prefix(entry.size());
    }
    if (!rest.empty()) fail(ErrorCode::corrupt, rest.size(), " bytes at its end belong to no tensor");
  }

  void add_indexed_files(const std::filesystem::path& path) {
    const safetensors::WeightMap index = safetensors::parse_index(interop::map_file(path).view);
    std::set<std::string> names;
    for (const auto& [tensor, file] : index) names.insert(file);
    auto folder = interop::ModelFolder::of(path);
    safetensors::WeightMap found;
    for (const std::string& name : names) {
      const interop::SharedBytes& file = folder.file(name);
      try {
        const std::size_t first = weights.size();
        add_file(file);
        for (const NamedTensor& weight : std::span(weights).subspan(first)) {
          const auto [other, added] = found.emplace(weight.name, name);
          if (!added)
            fail(ErrorCode::corrupt, "tensor ", in_quotes(weight.name), " is in ", in_quotes(other->second), " too");
        }
      } catch (const Error& error) {
        fail(error.code(), printable(name), ": ", error.what());
      }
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
  if (plain_name(path).ends_with(".json")) {
    model.add_indexed_files(path);
  } else {
    model.add_file(interop::map_file(path));
  }
  return source_of(as_one_row(model.weights), std::move(model.metadata));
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
          .belongs_to = index_of,
          .open = open_weights,
          .sink = write_safetensors};
}

}  // namespace stoker
