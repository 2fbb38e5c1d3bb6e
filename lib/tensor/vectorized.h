#pragma once

// Compiles a loop once for each width of vector, and picks at run time. The loop is plain C++, which the compiler
// vectorizes.
namespace stoker {

// These run a copy of the loop, so that its stores cannot alias what it has captured.
template <typename Loop>
[[gnu::flatten, gnu::noinline]] auto run_portable(const Loop& loop) {
  return Loop(loop)();
}

#ifdef __x86_64__
template <typename Loop>
[[gnu::flatten, gnu::target("avx2")]] auto run_avx2(const Loop& loop) {
  return Loop(loop)();
}

template <typename Loop>
[[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] auto run_avx512(const Loop& loop) {
  return Loop(loop)();
}
#endif

template <typename Loop>
auto vectorized(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_avx2(loop);
#endif
  return run_portable(loop);
}

// With a build for AVX-512 too, which 64-bit integers need and which other loops would only pay for in size.
template <typename Loop>
auto vectorized_integers(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return run_avx512(loop);
#endif
  return vectorized(loop);
}

}  // namespace stoker
