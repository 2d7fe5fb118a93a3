// The few CPU controls that standard C++ lacks.
#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#define FORGECORE_X86 1
#include <xmmintrin.h>
#endif

#ifdef __FAST_MATH__
#error "-ffast-math deletes NaN checks and reorders sums"
#endif

namespace forgecore {

#ifdef FORGECORE_X86
static inline void prefetch(const void* address) { _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0); }
static inline void spin_pause() { _mm_pause(); }
static inline std::uint64_t float_mode() { return _mm_getcsr(); }
static inline void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
inline constexpr std::uint64_t flush_to_zero = 0x8040;
#else
static inline void prefetch(const void* address) { __builtin_prefetch(address); }
static inline void spin_pause() { asm volatile("yield"); }
static inline std::uint64_t float_mode() {
  std::uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static inline void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
inline constexpr std::uint64_t flush_to_zero = 1 << 24;
#endif

/// While it lives, this thread treats subnormal numbers as zero. They can be a hundred times slower, and Adam's
/// moments behind a dead ReLU decay into them and stay.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(float_mode()) { set_float_mode(saved_ | flush_to_zero); }
  ~FlushSubnormals() { set_float_mode(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;

 private:
  std::uint64_t saved_;
};

}  // namespace forgecore
