#include "lib/storage/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stoker {

#ifdef __x86_64__
using Hash = std::uint64_t(const void* bytes, std::size_t size);
Hash hash64_avx2, hash64_avx2_in_run, hash64_avx512, hash64_avx512_in_run;
#endif

namespace {

template <bool kInRun>
std::uint64_t widest_hash(std::span<const std::byte> bytes) {
#ifdef __x86_64__
  if (bytes.size() > XXH3_MIDSIZE_MAX) {
    if (__builtin_cpu_supports("avx512f"))
      return (kInRun ? hash64_avx512_in_run : hash64_avx512)(bytes.data(), bytes.size());
    if (__builtin_cpu_supports("avx2")) return (kInRun ? hash64_avx2_in_run : hash64_avx2)(bytes.data(), bytes.size());
  }
#endif
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace

std::uint64_t hash64(std::span<const std::byte> bytes) { return widest_hash<false>(bytes); }

std::uint64_t hash64_in_run(std::span<const std::byte> bytes) { return widest_hash<true>(bytes); }

Hash128 hash128(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace stoker
