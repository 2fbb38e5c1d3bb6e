#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "datasets/format/row_builder.h"
#include "stoker/source.h"

// JSON documents as fields, for the formats that hold some. A document's fields go under the name that it comes
// with. One without a name must be an object.
namespace stoker::json {

// In a field's metadata: its values were objects without keys, each kept as the string "{}".
inline constexpr std::string_view kEmptyObjectKey = "stoker.empty_object";

struct Trees;
// The types of the fields. Safe to share among threads.
using Types = std::shared_ptr<const Trees>;

// Finds the types that hold all the documents that it is shown.
class Surveyor {
 public:
  explicit Surveyor(const SourceOptions& options);
  ~Surveyor();

  // Throws if no type holds both this document and those before.
  void observe(std::string_view name, std::string_view text);
  Types finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Sets the fields of the builder's current row.
class Flattener {
 public:
  Flattener(Types types, RowBuilder& rows);
  ~Flattener();

  // Throws SampleTooSmall if the types do not hold the document.
  void add(std::string_view name, std::string_view text);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// What an export needs to nest the fields again.
std::map<std::string, Metadata> field_metadata(const Types& types);

}  // namespace stoker::json
