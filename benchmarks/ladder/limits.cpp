// What one core can do at best, with its widest vectors. For GCC or Clang, with -O3 -march=native.
#include <cstdint>

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif
#if defined(__aarch64__)
#define KEEP(value) asm volatile("" : "+w"(value))
#else
#define KEEP(value) asm volatile("" : "+v"(value))
#endif

using Floats = float __attribute__((vector_size(vector_bytes), aligned(4)));
using Ints = std::int32_t __attribute__((vector_size(vector_bytes), aligned(4)));

/// `count` operations in independent chains, enough of them to hide each one's latency.
template <class V, class Operation>
void repeat(std::int64_t count, Operation operation) {
  constexpr int chains = 14;
  V value[chains] = {}, operand = {};
  KEEP(operand);
  for (; count > 0; count -= chains) {
#pragma GCC unroll 14
    for (int k = 0; k < chains; ++k) {
      V next = operation(value[k], operand);
      KEEP(next);
      value[k] = next;
    }
  }
}

extern "C" {

int lanes() { return vector_bytes / 4; }

void multiply_add(std::int64_t count) {
  repeat<Floats>(count, [](Floats sum, Floats factor) { return sum * factor + factor; });
}

void minimum(std::int64_t count) {
  repeat<Ints>(count, [](Ints a, Ints b) { return a < b ? a : b; });
}

/// Reads `count` cache lines, going round an array of `size` bytes.
void read_lines(const char* data, std::int64_t size, std::int64_t count) {
  for (std::int64_t at = 0; count > 0; --count, at = at + 64 < size ? at + 64 : 0) {
    (void)*static_cast<const volatile char*>(data + at);
  }
}

/// Reads and writes back all `size` bytes, `count` times over.
void rewrite(Floats* data, std::int64_t size, std::int64_t count) {
  for (; count > 0; --count) {
    for (std::int64_t i = 0; i < size / vector_bytes; ++i) data[i] += 1;
    asm volatile("" ::: "memory");
  }
}
}
