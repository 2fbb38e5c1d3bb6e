#include "lib/storage/metadata_guard.h"

#include "lib/storage/field_union.h"
#include "lib/tensor/message.h"

namespace stoker {

void MetadataGuard::note_rows(std::int64_t rows) {
  if (rows == 0) return;
  describes_rows_ = true;
  earlier_fields_ = manifest_.schema.size();
}

void MetadataGuard::set(const FieldName& field, const std::string& name, std::string value) {
  put(field, name, std::move(value));
  set_by_user_.emplace(field, name);
}

void MetadataGuard::check(const FieldName& field, const Metadata& source) const {
  if (!describes_rows_ || source.empty() || (field && !manifest_.schema.find(*field))) return;
  Metadata joined = field ? manifest_.schema.at(*field).metadata : manifest_.metadata;
  std::erase_if(joined, [&](const auto& entry) { return set_by_user_.contains({field, entry.first}); });
  join_metadata(joined, source, field ? message(folder_, ": field ", in_quotes(*field)) : message(folder_));
}

void MetadataGuard::adopt(const FieldName& field, const Metadata& source) {
  if (field) {
    const std::optional<std::size_t> index = manifest_.schema.find(*field);
    if (!index || *index < earlier_fields_) return;
  }
  for (const auto& [name, value] : source) {
    if (!set_by_user_.contains({field, name})) put(field, name, value);
  }
}

void MetadataGuard::put(const FieldName& field, const std::string& name, std::string value) {
  if (!field) {
    manifest_.metadata[name] = std::move(value);
    return;
  }
  Field changed = manifest_.schema.at(*field);
  changed.metadata[name] = std::move(value);
  manifest_.schema.put(std::move(changed));
}

}  // namespace stoker
