// Compiled once for each instruction set and way of prefetching, under the name STOKER_HASH.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstddef>
#include <cstdint>

namespace stoker {

// NOLINTNEXTLINE(readability-identifier-naming): the name is a macro.
std::uint64_t STOKER_HASH(const void* bytes, std::size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace stoker
