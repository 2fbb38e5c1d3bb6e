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

// Reading files of outside formats. Link @stoker//:datasets; the core library does not hold these.
namespace stoker {

struct SourceOptions {
  // One of format_names(). Empty means that each file's name or first bytes tell.
  std::string format{};
  // The fields to keep, in this order. Empty means all. "a" also stands for "a.b" and "a.c".
  std::vector<std::string> fields{};
  // New dtypes for fields. A value that does not fit is an error.
  std::map<std::string, DType, std::less<>> cast{};
  // Keeps each array whole, as one row, where its first dimension would otherwise count the rows.
  bool one_row = false;

  // For token files: the type of a raw file's tokens; the token that ends a document; and, without
  // that, the tokens in a row (0 means 2048). The last row holds the remainder.
  std::optional<DType> dtype{};
  std::optional<std::int64_t> eos{};
  std::int64_t chunk = 0;

  // For a Stoker dataset: checks it first, and leaves out the rows that are damaged.
  bool skip_damaged = false;

  // Counts the calling thread. 0 means one for each usable core. The rows do not depend on it.
  int threads = 0;
  // Told, on the caller's thread, of each file or row that is left out.
  std::function<void(const std::string&)> warn{};

  // The fields that the rows will join. They settle what JSON leaves open, such as the type in an empty list.
  // `pack` sets it when it appends.
  Schema joins{};
};

// Some rows that have been read, and not yet decoded.
struct Chunk {
  // Called once, on any thread, perhaps after the Source is gone: it must own what it uses.
  std::function<Columns()> decode;
  std::uint64_t bytes = 0;  // About what the rows take in memory, which bounds how far reading runs ahead.
  double progress = 0;      // The share of the source that has been read, these rows included.
};

// What a Source should aim for in one Chunk.
inline constexpr std::size_t kChunkBytes = std::size_t{1} << 20;

// The rows of one file or folder, in order. Each format implements it. Its calls come one at a time,
// from any thread. Where a chunk ends must depend on the input alone.
// An Error from it names the record and the cause; the caller adds the path.
class Source {
 public:
  virtual ~Source() = default;

  // Does the part of the work that must be done in order. Empty at the end.
  virtual std::optional<Chunk> next() = 0;

  // These are asked for after the last chunk.
  virtual Metadata metadata() const { return {}; }
  virtual std::map<std::string, Metadata> field_metadata() const { return {}; }
};

// A file, a folder or a glob pattern.
// A source that holds one unnamed array becomes the field `name`, or else takes its file's stem. Any
// other source's fields get `name` and a dot in front. Sources under one name follow each other, and
// sources under different names stand side by side.
struct Input {
  std::filesystem::path path;
  std::string name{};

  // From "[NAME=]PATH". If the whole text is the path of something that exists, it has no name.
  static Input parse(const std::string& text);
};

// The rows of many inputs, read ahead in parallel and handed over in order, a block at a time.
class SourceReader {
 public:
  SourceReader(const std::vector<Input>& inputs, const SourceOptions& options = {});
  SourceReader(SourceReader&&) noexcept;
  SourceReader& operator=(SourceReader&&) noexcept;
  ~SourceReader();

  // Empty at the end. A block may lack a field that another has.
  std::optional<Columns> next();

  // From 0 to 1.
  double progress() const;
  // These are whole once `next` has come to the end.
  const Metadata& metadata() const;
  const std::map<std::string, Metadata>& field_metadata() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// The formats that can be read.
std::vector<std::string> format_names();

}  // namespace stoker
