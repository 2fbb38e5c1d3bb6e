#include "lib/storage/digest.h"

#include <algorithm>
#include <vector>

#include "lib/storage/hash.h"
#include "lib/storage/row_chunks.h"
#include "lib/tensor/message.h"
#include "lib/tensor/shared_bytes.h"

namespace stoker {
namespace {

constexpr std::uint64_t kPrime = (std::uint64_t{1} << 61) - 1;
constexpr std::uint64_t kBase = 0x1E3779B97F4A7C15;

// a * b + c modulo the prime, where a and b are below it.
std::uint64_t multiply_add(std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  __extension__ const auto wide = static_cast<unsigned __int128>(a) * b + c;
  const std::uint64_t folded = (static_cast<std::uint64_t>(wide) & kPrime) + static_cast<std::uint64_t>(wide >> 61);
  return folded >= kPrime ? folded - kPrime : folded;
}

std::uint64_t rows_digest(const Column& column, std::int64_t first, std::int64_t end) {
  const auto hash_dims = [&](std::int64_t row) { return hash64(std::as_bytes(column.dims(row))); };
  const bool fixed = column.shape().is_fixed();
  const std::uint64_t fixed_dims = hash_dims(first);
  const std::span<const std::byte> bytes = column.bytes();

  std::uint64_t digest = 0;
  std::uint64_t power = 1;
  for (std::int64_t row = first; row < end; ++row) {
    if (column.present(row)) {
      const auto value = bytes.subspan(column.offset(row), column.offset(row + 1) - column.offset(row));
      digest = multiply_add(power, (hash64(value) + (fixed ? fixed_dims : hash_dims(row))) % kPrime, digest);
    }
    power = multiply_add(power, kBase, 0);
  }
  return digest;
}

}  // namespace

std::uint64_t column_digest(const Column& column, const Helpers& helpers) {
  const std::vector<std::int64_t> starts = row_chunks(column);
  std::vector<std::uint64_t> parts(starts.size() - 1);
  helpers.for_each(parts.size(), [&](std::size_t i) { parts[i] = rows_digest(column, starts[i], starts[i + 1]); });
  std::uint64_t digest = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) digest = join_digests(digest, starts[i], parts[i]);
  return digest;
}

std::uint64_t join_digests(std::uint64_t head, std::int64_t head_rows, std::uint64_t tail) {
  std::uint64_t shifted = tail % kPrime;
  for (std::uint64_t square = kBase; head_rows > 0; head_rows /= 2) {
    if (head_rows % 2 != 0) shifted = multiply_add(shifted, square, 0);
    square = multiply_add(square, square, 0);
  }
  return multiply_add(shifted, 1, head % kPrime);
}

std::uint64_t derive_digest(std::uint64_t source, std::string_view recipe) {
  return source == 0 ? 0 : hash64(bytes_of((std::to_string(source) + ' ').append(recipe))) % kPrime;
}

std::string fingerprint_of(std::int64_t rows, const Schema& schema, std::span<const std::uint64_t> digests) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    // A field that no row has, such as one that a later append brought, does not count.
    if (digests[i] == 0) continue;
    const Field& field = schema[i];
    lines.push_back(std::to_string(field.name.size()) + ' ' + field.name + ' ' +
                    std::string(dtype_info(field.dtype).name) + ' ' + std::to_string(digests[i]) + '\n');
  }
  std::ranges::sort(lines);
  std::string text = std::to_string(rows) + '\n';
  for (const std::string& line : lines) text += line;
  const Hash128 hash = hash128(bytes_of(text));
  return hex(hash.high) + hex(hash.low);
}

}  // namespace stoker
