#include "lib/storage/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stoker {

std::uint64_t hash64_avx2(const void* bytes, std::size_t size);
std::uint64_t hash64_avx512(const void* bytes, std::size_t size);

std::uint64_t hash64(std::span<const std::byte> bytes) {
#ifdef __x86_64__
  if (bytes.size() > XXH3_MIDSIZE_MAX) {
    if (__builtin_cpu_supports("avx512f")) return hash64_avx512(bytes.data(), bytes.size());
    if (__builtin_cpu_supports("avx2")) return hash64_avx2(bytes.data(), bytes.size());
  }
#endif
  return XXH3_64bits(bytes.data(), bytes.size());
}

Hash128 hash128(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace stoker
