#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "lib/storage/manifest.h"

namespace stoker {

// Keeps a source's metadata from replacing what the user has set, or what earlier rows came with.
class MetadataGuard {
 public:
  // Nothing stands for the dataset itself.
  using FieldName = std::optional<std::string>;

  // The manifest must outlive it.
  MetadataGuard(std::filesystem::path folder, Manifest& manifest) : folder_(std::move(folder)), manifest_(manifest) {
    note_rows(manifest.rows);
  }

  // If there are any rows by now, the metadata and the fields so far are theirs.
  void note_rows(std::int64_t rows);
  // The user's own, which replaces any other. The field must be in the schema.
  void set(const FieldName& field, const std::string& name, std::string value);
  // Throws where a source's would change a value.
  void check(const FieldName& field, const Metadata& source) const;
  // Call `check` first. Does nothing for a field that the schema lacks, or that earlier rows have.
  void adopt(const FieldName& field, const Metadata& source);

 private:
  void put(const FieldName& field, const std::string& name, std::string value);

  std::filesystem::path folder_;
  Manifest& manifest_;
  bool describes_rows_ = false;
  std::size_t earlier_fields_ = 0;
  std::set<std::pair<FieldName, std::string>> set_by_user_;
};

}  // namespace stoker
