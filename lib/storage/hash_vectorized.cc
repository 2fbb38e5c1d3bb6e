// Compiled once for each instruction set, under the name STOKER_HASH.
#define XXH_INLINE_ALL
#define XXH_NO_PREFETCH  // It would read past the end of each page.
#include <xxhash.h>

#include <cstddef>
#include <cstdint>

namespace stoker {

// NOLINTNEXTLINE(readability-identifier-naming): the name is a macro.
std::uint64_t STOKER_HASH(const void* bytes, std::size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace stoker
