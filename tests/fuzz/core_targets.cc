// A fuzzer cannot guess a checksum, so these targets add the right ones to whatever it makes.
#include <algorithm>
#include <cstdlib>
#include <memory>

#include "lib/storage/hash.h"
#include "lib/tensor/shared_bytes.h"
#include "stoker/stoker.h"
#include "tests/faults/forgery.h"
#include "tests/faults/specimen.h"
#include "tests/fuzz/target.h"

namespace stoker::fuzz {
namespace {

namespace fs = std::filesystem;

// The input is a header, this mark, and a body. Without the mark it is the file as it stands.
constexpr std::string_view kBodyMark = "BODY";

Target shard_target(const fs::path& folder) {
  Target target{[path = folder / "input.shard"](const std::string& input) {
    const std::size_t mark = input.find(kBodyMark);
    write_file(path, mark == std::string::npos
                         ? input
                         : testing::seal_shard({input.substr(0, mark), input.substr(mark + kBodyMark.size())}));
    testing::read_every_way(path);
  }};
  testing::write_specimen(folder / "specimen");
  const Dataset specimen = Dataset::open(folder / "specimen");
  std::vector<fs::path> shards = inspect(folder / "specimen").shards;
  // With one field to a shard, a mutation is likelier to matter and a run is quicker.
  for (const Field& field : specimen.schema()) {
    for (const Slice rows : {Slice{0, 40}, Slice{40, 3}}) {
      const fs::path path = folder / std::to_string(shards.size());
      Writer writer(path, {.compress = Codec::zstd, .threads = 1});
      writer.append_columns(specimen.select({field.name}).columns(rows.first, rows.count));
      writer.commit();
      shards.push_back(inspect(path).shards.front());
    }
  }
  for (const fs::path& shard : shards) {
    const testing::ShardParts parts = testing::parts_of(read_file(shard));
    target.seeds.push_back(parts.header + std::string(kBodyMark) + parts.body);
  }
  target.seeds.push_back(read_file(shards.back()));
  return target;
}

// The input is the header, or, if it starts like a manifest, the file.
Target manifest_target(const fs::path& folder) {
  testing::write_specimen(folder);
  const std::string whole = read_file(folder / "manifest.pb");
  return {[folder](const std::string& input) {
            write_file(folder / "manifest.pb", input.starts_with("STOK") ? input : testing::seal_manifest(input));
            testing::read_every_way(folder);
          },
          {testing::header_of(whole), whole}};
}

// The input is a state without its checksum. It is offered to a loader of each kind.
Target state_target(const fs::path& folder) {
  testing::write_specimen(folder);
  const Dataset data = Dataset::open(folder, {.fields = {"id", "tokens"}});
  const auto loaders = std::make_shared<std::vector<Loader>>();
  for (const Shuffle shuffle : {Shuffle::none, Shuffle::global, Shuffle::block}) {
    const LoaderOptions options{.batch_size = 5, .shuffle = shuffle, .threads = 1, .rank = 1, .world_size = 2};
    loaders->emplace_back(data, options);
    loaders->emplace_back(Mixture{{data, data.take(Slice{0, 10})}, {1, 3}}, options);
  }
  loaders->emplace_back(data, LoaderOptions{.threads = 1, .weights = std::vector<double>(data.size(), 1)});
  loaders->emplace_back(data, LoaderOptions{.threads = 1, .token_budget = TokenBudget{"tokens", 200}});

  Target target{[loaders](const std::string& input) {
    const std::uint64_t checksum = hash64(bytes_of(input));
    const LoaderState state = LoaderState::parse(input + std::string(reinterpret_cast<const char*>(&checksum), 8));
    if (LoaderState::parse(state.serialize()) != state) std::abort();
    for (Loader& loader : *loaders) {
      try {
        loader.load_state_dict(state);
        const std::optional<Batch> batch = loader.begin().next();
        for (std::size_t i = 0; batch && i < batch->size(); ++i) {
          if ((*batch)[i]["id"].item<std::int64_t>() != batch->indices()[i] % 46) std::abort();
        }
        loader.state_dict();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is another loader's state.
      }
    }
  }};
  for (Loader& loader : *loaders) {
    Loader::Iterator pass = loader.begin();
    pass.next();
    pass.next();
    const std::string bytes = loader.state_dict().serialize();
    target.seeds.push_back(bytes.substr(0, bytes.size() - 8));
  }
  return target;
}

// What parses must also survive both encodings.
Target tensor_proto_target(const fs::path& folder) {
  write_file(folder / "data", std::string(64, '\1'));
  Target target{[folder](const std::string& input) {
    try {
      Shape::parse(input);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is no BlobShape, but may be a TensorProto.
    }
    const Tensor tensor = from_tensor_proto(input, folder).tensor;
    for (const ProtoEncoding encoding : {ProtoEncoding::raw, ProtoEncoding::typed}) {
      const Tensor again = from_tensor_proto(to_tensor_proto(tensor, "x", encoding)).tensor;
      if (again.shape() != tensor.shape() || (tensor.dtype() != DType::boolean && again != tensor)) std::abort();
    }
  }};
  for (const DTypeInfo& info : all_dtypes()) {
    const std::vector<std::string_view> texts{"a", "", "bc"};
    const Tensor tensor =
        is_text(info.dtype) ? Tensor::of_texts(texts, {3}, info.dtype) : Tensor::zeros(info.dtype, {1, 3});
    target.seeds.push_back(to_tensor_proto(tensor, "x", ProtoEncoding::raw));
    target.seeds.push_back(to_tensor_proto(tensor, "x", ProtoEncoding::typed));
  }
  target.seeds.push_back(to_tensor_proto(Tensor::zeros(DType::int32, {4}), "x", ExternalData{"data", 8}));
  target.seeds.push_back(Shape{2, 3}.serialize());
  return target;
}

}  // namespace

Targets core_targets() {
  return {{"shard", shard_target},
          {"manifest", manifest_target},
          {"state", state_target},
          {"tensor_proto", tensor_proto_target}};
}

}  // namespace stoker::fuzz
