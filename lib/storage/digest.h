#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "lib/storage/threads.h"
#include "stoker/column.h"
#include "stoker/schema.h"

// A field's digest is the sum of hash(row i) * x^i modulo 2^61 - 1, where an absent row hashes to 0.
// So it covers values, shapes and order, and the digests of parts combine into that of the whole.
namespace stoker {

std::uint64_t column_digest(const Column& column, const Helpers& helpers);

// The digest of `head_rows` rows followed by others.
std::uint64_t join_digests(std::uint64_t head, std::int64_t head_rows, std::uint64_t tail);

// The digest of a field that a view makes from another, in the way that `recipe` spells out.
std::uint64_t derive_digest(std::uint64_t source, std::string_view recipe);

// 32 hexadecimal digits for a table, from a digest for each field of the schema.
std::string fingerprint_of(std::int64_t rows, const Schema& schema, std::span<const std::uint64_t> digests);

}  // namespace stoker
