#include <algorithm>
#include <iomanip>
#include <limits>
#include <optional>

#include "datasets/format/blocks.h"
#include "datasets/format/file_names.h"
#include "datasets/safetensors/header.h"
#include "datasets/safetensors/safetensors.h"
#include "datasets/weights/weights.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

using safetensors::Entry;
using safetensors::Header;

constexpr std::uint64_t kFileSize = 5'000'000'000;  // At which an indexed file ends, as is usual on Hugging Face.

struct PlannedFile {
  std::string json;
  Header header;
};

// The entries that safetensors can hold: it takes only text.
Metadata text_metadata(const Dataset& dataset) {
  Metadata text;
  for (const auto& [key, value] : dataset.metadata()) {
    const bool ours = key.starts_with(safetensors::kHeaderKey) || key == kOnnxModelKey;
    if (!ours && is_utf8(key) && is_utf8(value)) text.emplace(key, value);
  }
  return text;
}

// The files that the dataset was packed from, if they still describe it. Otherwise none.
std::vector<PlannedFile> kept_files(const Dataset& dataset, TensorMap left) {
  std::vector<PlannedFile> files;
  Metadata metadata;
  while (true) {
    const auto kept = dataset.metadata().find(message(safetensors::kHeaderKey, files.size() + 1));
    if (kept == dataset.metadata().end()) break;
    const Header& header = files.emplace_back(PlannedFile{kept->second, Header::parse(kept->second)}).header;
    metadata.insert(header.metadata.begin(), header.metadata.end());
    for (const Entry& entry : header.entries) {
      const auto found = left.find(entry.name);
      if (found == left.end() || found->second.dtype() != entry.dtype || found->second.shape() != entry.shape)
        return {};
      left.erase(found);
    }
  }
  if (!left.empty() || metadata != text_metadata(dataset)) files.clear();
  return files;
}

std::vector<PlannedFile> new_files(const std::vector<NamedTensor>& weights, const Metadata& metadata,
                                   std::uint64_t limit) {
  std::vector<PlannedFile> files(1);
  std::uint64_t size = 0;
  for (const auto& [name, tensor] : weights) {
    const Entry entry{name, tensor.dtype(), tensor.shape()};
    const std::uint64_t more = is_text(entry.dtype) ? 0 : entry.size();
    if (size > 0 && size + more > limit) {
      files.emplace_back();
      size = 0;
    }
    files.back().header.entries.push_back(entry);
    size += more;
  }
  for (auto& [json, header] : files) {
    // With the widest dtypes first, every tensor is aligned.
    std::stable_sort(header.entries.begin(), header.entries.end(), [](const Entry& a, const Entry& b) {
      return dtype_info(a.dtype).bits > dtype_info(b.dtype).bits;
    });
    header.metadata = metadata;
    json = header.serialize();
  }
  return files;
}

std::string numbered_name(const std::filesystem::path& index, std::size_t number, std::size_t count) {
  const std::string name = index.filename();
  const std::size_t stem = std::min(plain_name(index).rfind(kSafetensorsIndexExtension), name.rfind('.'));
  return message(name.substr(0, stem), '-', std::setfill('0'), std::setw(5), number, "-of-", std::setw(5), count,
                 ".safetensors");
}

}  // namespace

void write_safetensors(const Dataset& dataset, Destination& destination) {
  const std::vector<NamedTensor> weights = weights_of(dataset);
  TensorMap row;
  for (const auto& [name, tensor] : weights) row.put(name, tensor);
  const bool indexed = plain_name(destination.path()).ends_with(".json");
  std::vector<PlannedFile> files = kept_files(dataset, row);
  if (files.empty() || (files.size() > 1 && !indexed)) {
    files = new_files(weights, text_metadata(dataset), indexed ? kFileSize : std::numeric_limits<std::uint64_t>::max());
  }

  std::uint64_t total = 0;
  for (const auto& [name, tensor] : weights) total += byte_size(tensor.dtype(), tensor.shape());
  std::uint64_t done = 0;
  safetensors::WeightMap index;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string name = numbered_name(destination.path(), i + 1, files.size());
    Output& out = indexed ? destination.sibling(name) : destination.file();
    const std::uint64_t size = files[i].json.size();
    out.write(std::as_bytes(std::span(&size, 1)));
    out.write_text(files[i].json);
    for (const Entry& entry : files[i].header.entries) {
      out.write(row.at(entry.name).bytes());
      index.emplace(entry.name, name);
      done += entry.size();
      destination.advance(share_of(done, total));
    }
  }
  if (indexed) destination.file().write_text(safetensors::serialize_index(index, total));
}

}  // namespace stoker
