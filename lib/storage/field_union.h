#pragma once

#include "stoker/schema.h"

namespace stoker {

// Whether the two can be one field: they have the same dtype and rank.
bool same_kind(const Field& a, const Field& b);

// Whether every value of `narrow` is one of `wide`.
bool covers(const Field& wide, const Field& narrow);

// Makes `field` cover `other`, which is of the same kind.
void widen(Field& field, const Field& other);

// Adds the entries of `other`. Throws if a name has two values; `owner` says whose they are.
void join_metadata(Metadata& metadata, const Metadata& other, std::string_view owner);

}  // namespace stoker
