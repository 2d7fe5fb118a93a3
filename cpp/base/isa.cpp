#include "base/isa.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <xsimd/xsimd.hpp>

namespace forgecore {

std::vector<std::string> available_isas() {
#ifdef FORGECORE_X86
  const auto cpu = xsimd::available_architectures();
  if (!cpu.fma3_avx2) return {"sse2"};
  // Every CPU with these three also has the VL and CD extensions that the build enables.
  if (!(cpu.avx512f && cpu.avx512dq && cpu.avx512bw)) return {"sse2", "avx2"};
  return {"sse2", "avx2", "avx512"};
#else
  return {"neon"};
#endif
}

namespace {
std::atomic<int> active = static_cast<int>(available_isas().size()) - 1;
}

int active_isa() { return active.load(std::memory_order_relaxed); }

void use_isa(const std::string& name) {
  const auto names = available_isas();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument("This CPU has no instruction set called '" + name + "'.");
  active = static_cast<int>(found - names.begin());
}

}  // namespace forgecore
