#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "lib/tensor/prefetch.h"
#include "lib/tensor/vectorized.h"

// The copies at the heart of a stacked batch. The benchmark's limit runs these same loops.
//
// The CPU's own prefetcher is too slow to start for rows of a few kilobytes, and one line that nothing has asked for
// stalls the loop. So they ask for every line, a fixed amount ahead.
// Each is a function of its own: in a chain of branches GCC takes the last for rare, and makes them small and slow.
namespace stoker {
namespace gathering {

inline constexpr std::size_t kLinesAhead = 96;  // About as many as a core can wait for at once.
inline constexpr std::size_t kLongestBurst = 2048;

// The lines that `fetch` asks for, or one fewer.
constexpr std::size_t lines_of(std::size_t size) {
  return (std::min(size, kLongestBurst) + kCacheLine - 1) / kCacheLine;
}

inline void fetch(const std::byte* row, std::size_t size) {
  if (size == 0) return;
  size = std::min(size, kLongestBurst);
  prefetch(row, size);
  prefetch(row + size - 1);
}

// Calls step(i, row, later) for each row, where `later` is the one `ahead` rows on. The last rows get themselves.
template <typename AddressOf, typename Fetch, typename Step>
void pipeline(std::size_t rows, std::size_t ahead, AddressOf address_of, const Fetch& fetch_first, const Step& step) {
  std::array<const std::byte*, 128> ring;
  ahead = std::min(ahead, rows);
  for (std::size_t i = 0; i < ahead; ++i) fetch_first(ring[i] = address_of(i));
  for (std::size_t i = 0; i < rows - ahead; ++i)
    step(i, ring[i % ring.size()], ring[(i + ahead) % ring.size()] = address_of(i + ahead));
  for (std::size_t i = rows - ahead; i < rows; ++i) step(i, ring[i % ring.size()], ring[i % ring.size()]);
}

// A power of two up to a line, which needs no call, and in an array lies in one line.
template <std::size_t kSize, typename AddressOf>
[[gnu::noinline, gnu::flatten]] void copy_small(std::size_t rows, const AddressOf& address_of, std::byte* out) {
  pipeline(
      rows, kLinesAhead, address_of, [](const std::byte* row) { prefetch(row); },
      [out](std::size_t i, const std::byte* row, const std::byte* later) {
        prefetch(later);
        std::memcpy(out + i * kSize, row, kSize);
      });
}

// Between kHalf and twice that, which two moves that overlap cover. That is quicker than a call.
template <std::size_t kHalf, typename AddressOf>
[[gnu::noinline, gnu::flatten]] void copy_short(std::size_t rows, std::size_t size, const AddressOf& address_of,
                                                std::byte* out) {
  const auto fetch_row = [size](const std::byte* row) {
    prefetch(row);
    if constexpr (kHalf == kCacheLine) prefetch(row + kCacheLine);
    prefetch(row + size - 1);
  };
  pipeline(rows, kLinesAhead / lines_of(size), address_of, fetch_row,
           [=](std::size_t i, const std::byte* row, const std::byte* later) {
             fetch_row(later);
             std::memcpy(out + i * size, row, kHalf);
             std::memcpy(out + (i + 1) * size - kHalf, row + size - kHalf, kHalf);
           });
}

// Asks for one line as it copies another, since a burst would hold up the copy. `size` is a whole number of words.
template <typename Word, typename AddressOf>
void copy_interleaved(std::size_t rows, std::size_t size, const AddressOf& address_of, std::byte* out) {
  const auto copy_line = [](std::byte* to, const std::byte* from) {
    for (std::size_t at = 0; at < kCacheLine; at += sizeof(Word)) {
      Word word;
      std::memcpy(&word, from + at, sizeof word);
      std::memcpy(to + at, &word, sizeof word);
    }
  };
  vectorized([=] {
    pipeline(
        rows, std::max<std::size_t>(kLinesAhead * kCacheLine / size, 1), address_of,
        [size](const std::byte* row) { fetch(row, size); },
        [=](std::size_t i, const std::byte* row, const std::byte* later) {
          std::byte* to = out + i * size;
          for (std::size_t at = 0; at < size; at += kCacheLine) {
            prefetch(later + at);
            if (at + kCacheLine < size) copy_line(to + at, row + at);
          }
          prefetch(later + size - 1);
          copy_line(to + size - kCacheLine, row + size - kCacheLine);
        });
  });
}

inline void copy_row(const std::byte* from, std::size_t size, std::byte* to) { std::memcpy(to, from, size); }

template <auto kCopy = copy_row, typename AddressOf>
[[gnu::noinline, gnu::flatten]] void copy_any(std::size_t rows, std::size_t size, const AddressOf& address_of,
                                              std::byte* out) {
  pipeline(
      rows, kLinesAhead / lines_of(size), address_of, [size](const std::byte* row) { fetch(row, size); },
      [=](std::size_t i, const std::byte* row, const std::byte* later) {
        fetch(later, size);
        kCopy(row, size, out + i * size);
      });
}

#ifdef __x86_64__
// Writes whole lines straight to memory, which spares reading them first. Narrower stores would gain far less.
[[gnu::target("avx")]] inline void stream(const std::byte* from, std::size_t size, std::byte* to) {
  std::size_t at = std::min(-reinterpret_cast<std::uintptr_t>(to) % kCacheLine, size);
  std::memcpy(to, from, at);
  for (; at + kCacheLine <= size; at += kCacheLine) {
    const auto* line = reinterpret_cast<const __m256i*>(from + at);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at), _mm256_loadu_si256(line));
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at) + 1, _mm256_loadu_si256(line + 1));
  }
  std::memcpy(to + at, from + at, size - at);
}

template <typename AddressOf>
void copy_past_cache(std::size_t rows, std::size_t size, const AddressOf& address_of, std::byte* out) {
  copy_any<stream>(rows, size, address_of, out);
  _mm_sfence();  // Handing the batch to another thread would not wait for these stores.
}
#endif

}  // namespace gathering

// Whether the batches of this many bytes that are in flight would overflow the CPU's cache anyway.
constexpr bool outgrows_cache(std::size_t batch_bytes) { return batch_bytes >= 8 << 20; }

// Copies `rows` values of `size` bytes, from address_of(0) on, to `out`.
template <typename AddressOf>
void gather(std::size_t rows, std::size_t size, const AddressOf& address_of, std::byte* out,
            [[maybe_unused]] bool past_cache) {
#ifdef __x86_64__
  if (past_cache && size >= gathering::kLongestBurst && __builtin_cpu_supports("avx"))
    return gathering::copy_past_cache(rows, size, address_of, out);
#endif
  using Word16 = char __attribute__((vector_size(16)));
  using Word32 = char __attribute__((vector_size(32)));
  const auto copy_if_near = [&]<std::size_t kSize>() {
    if (std::bit_floor(size) != kSize) return false;
    size == kSize ? gathering::copy_small<kSize>(rows, address_of, out)
                  : gathering::copy_short<kSize>(rows, size, address_of, out);
    return true;
  };
  const auto near_one_of = [&]<std::size_t... kSizes>(std::index_sequence<kSizes...>) {
    return (copy_if_near.template operator()<kSizes>() || ...);
  };
  if (size == 0 || near_one_of(std::index_sequence<1, 2, 4, 8, 16, 32, 64>())) return;
  // memcpy is as quick for shorter and longer rows, and quicker where words would straddle lines.
  if (size < 512 || size > 32 << 10 || size % sizeof(Word16) != 0)
    return gathering::copy_any(rows, size, address_of, out);
  if (size % sizeof(Word32) != 0) return gathering::copy_interleaved<Word16>(rows, size, address_of, out);
  gathering::copy_interleaved<Word32>(rows, size, address_of, out);
}

// Calls `use` with 0, 1 and so on, and meanwhile fetches the span that `bytes_of` gives for later ones.
template <typename BytesOf, typename Use>
void for_each_fetched(std::size_t rows, const BytesOf& bytes_of, const Use& use) {
  std::size_t lines = 0;
  for (std::size_t i = 0, next = 0; i < rows; ++i) {
    for (; next < rows && lines < gathering::kLinesAhead; ++next) {
      const std::span<const std::byte> later = bytes_of(next);
      gathering::fetch(later.data(), later.size());
      lines += gathering::lines_of(later.size()) + 1;
    }
    lines -= gathering::lines_of(bytes_of(i).size()) + 1;
    use(i);
  }
}

}  // namespace stoker
