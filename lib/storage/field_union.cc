#include "lib/storage/field_union.h"

#include <algorithm>

#include "lib/tensor/message.h"
#include "lib/tensor/value_layout.h"

namespace stoker {

bool same_kind(const Field& a, const Field& b) { return a.dtype == b.dtype && a.shape.rank() == b.shape.rank(); }

bool covers(const Field& wide, const Field& narrow) {
  const auto dim_covers = [](std::int64_t outer, std::int64_t inner) { return outer == kFree || outer == inner; };
  return wide.dtype == narrow.dtype && (wide.optional || !narrow.optional) &&
         std::ranges::equal(wide.shape, narrow.shape, dim_covers);
}

void widen(Field& field, const Field& other) {
  free_differing_dims(field.shape, other.shape.dims());
  field.optional = field.optional || other.optional;
}

void join_metadata(Metadata& metadata, const Metadata& other, std::string_view owner) {
  for (const auto& [name, value] : other) {
    if (metadata.try_emplace(name, value).first->second != value) {
      fail(ErrorCode::mismatch, owner, ": the metadata ", in_quotes(name),
           " differs from that of the rows before. Keep these rows in a dataset of their own.");
    }
  }
}

}  // namespace stoker
