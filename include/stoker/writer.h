#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stoker/column.h"
#include "stoker/schema.h"
#include "stoker/tensor_example_vector.h"
#include "stoker/tensor_map.h"

namespace stoker {

enum class Mode : std::uint8_t {
  create,     // The destination must be missing, or an empty folder.
  append,     // Adds rows to the dataset there, or else creates it.
  overwrite,  // Replaces the dataset there, or else creates it. Any other folder is refused.
};

enum class Codec : std::uint8_t { none, zstd };

struct Compression {
  Compression(Codec codec = Codec::none, int level = 3) : codec(codec), level(level) {}

  // "none", "zstd", or with a level from 1 to 22, "zstd:9".
  static Compression parse(std::string_view text);

  static constexpr int kMaxLevel = 22;

  Codec codec;
  int level;
};

struct WriterOptions {
  Mode mode = Mode::create;
  // With a schema, each row must fit it. Without one, a field's dtype and rank come from its first
  // value, a dimension that varies becomes free, and a field that comes or goes becomes optional.
  std::optional<Schema> schema{};
  // The bytes of values, before compression, at which a shard ends. A larger row gets a shard to itself.
  std::uint64_t shard_size = std::uint64_t{64} << 20;
  // With zstd, the writer measures a sample of each field in each shard, and picks plain frames,
  // a dictionary or byte planes. It leaves the field uncompressed where that saves under 10%.
  Compression compress{};
  std::map<std::string, Compression, std::less<>> compress_fields{};  // Overrides `compress`.
  // Counts the calling thread. 0 means one for each usable core. The bytes written do not depend on it.
  int threads = 0;
  Metadata metadata{};
};

// Streams rows into a dataset. Nothing is published before `commit`, and then everything at once.
// Destroying a writer that has not committed leaves the destination as it was.
//
// It holds a few shards' worth of memory, and locks the folder against other writers. `append` has
// finished with the caller's memory when it returns. If a row does not fit, `append` throws and adds
// nothing, and the writer can go on; after any other failure it can only be destroyed.
// Not safe to call from several threads at once.
class Writer {
 public:
  explicit Writer(const std::filesystem::path& path, WriterOptions options = {});

  // One row.
  void append(const TensorMap& row);
  // One row, whose new fields join the schema in the order given. An undefined tensor is absent.
  void append_row(const std::vector<std::pair<std::string, Tensor>>& row);
  // Row by row from fields of one size. If a row does not fit, those before it have been added.
  void append_examples(const std::vector<std::pair<std::string, TensorExampleVector>>& fields);
  // Many rows at once, which is the fastest way.
  void append_columns(const Columns& columns);

  void set_metadata(const std::string& name, std::string value);
  // The field must be in the schema by now.
  void set_field_metadata(std::string_view field, const std::string& name, std::string value);
  // Takes on the metadata of a source of rows, and that of its fields by their names. What the options or the two calls
  // above have set stays. Any other value that differs is an error, since it says what the earlier rows mean.
  // `append_rows` runs once that is ruled out, and may add the fields.
  void adopt_metadata(const Metadata& metadata, const std::map<std::string, Metadata>& of_fields,
                      const std::function<void()>& append_rows = {});

  // Of the whole dataset so far, with what was there before under Mode::append.
  std::int64_t size() const;
  const Schema& schema() const;
  const Metadata& metadata() const;

  void commit();
  // `append_columns` and then `commit`, which saves copying the last shard's rows.
  void commit(const Columns& last);

 private:
  class Impl;
  struct Discard {
    void operator()(Impl* impl) const;
  };
  Impl& impl() const;

  std::unique_ptr<Impl, Discard> impl_;
};

}  // namespace stoker
