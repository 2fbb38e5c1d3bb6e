#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "datasets/format/records.h"
#include "datasets/io/archive_reader.h"

namespace stoker::webdataset {

enum class Content : std::uint8_t { bytes, text, integer, json, npy };

struct Member {
  std::string key;    // The name up to the first dot of its last part.
  std::string field;  // The rest, in lower case.
  Content content = Content::bytes;
  bool wanted = true;
};

// A chunk's worth of whole samples. `data` has a record for each member.
struct Samples {
  std::vector<Member> members;
  Records data;
};

// Groups an archive's members by key.
class SampleReader {
 public:
  // A member whose field is not wanted comes without its data.
  SampleReader(const std::filesystem::path& path, SourceOptions options);

  // No members at the end.
  Samples next();
  double progress() const { return archive_->progress(); }

 private:
  // Moves to the next member that belongs to a sample.
  std::optional<Member> find_member();
  void read_member(const Member& member, ByteBuffer& buffer);
  void note_key(const std::string& key);
  void warn(const std::string& text) const;

  std::filesystem::path path_;
  SourceOptions options_;
  std::unique_ptr<ArchiveReader> archive_;
  std::optional<Member> coming_;
  std::unordered_set<std::string> keys_;
  bool checks_keys_ = true;
  std::string first_stray_;
  std::int64_t strays_ = 0;
};

}  // namespace stoker::webdataset
