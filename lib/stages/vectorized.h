#pragma once

// Compiles a loop once for any CPU and once for AVX2, and picks at run time. The loop is plain C++,
// which the compiler vectorizes. Neither build fuses a multiply and an add, so both give the same bits.
namespace stoker {

template <typename Loop>
[[gnu::flatten, gnu::noinline]] auto run_portable(const Loop& loop) {
  return loop();
}

#ifdef __x86_64__
template <typename Loop>
[[gnu::flatten, gnu::target("avx2")]] auto run_avx2(const Loop& loop) {
  return loop();
}
#endif

template <typename Loop>
auto vectorized(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_avx2(loop);
#endif
  return run_portable(loop);
}

}  // namespace stoker
