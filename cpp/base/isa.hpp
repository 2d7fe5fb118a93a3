// Run-time choice among the instruction sets that each kernels.cpp is compiled for.
#pragma once

#include <string>
#include <vector>

#include "base/cpu.hpp"

namespace forgecore {

/// Those that this CPU runs, narrowest first.
std::vector<std::string> available_isas();
/// Position in `available_isas()`: the widest, unless `use_isa` chose another.
int active_isa();
void use_isa(const std::string& name);

}  // namespace forgecore

/// Declares the table of function pointers that each build of a kernels.cpp defines, and `kernels()`, the active one.
#ifdef FORGECORE_X86
#define FORGECORE_DECLARE_KERNELS(Table) \
  extern const Table sse2, avx2, avx512; \
  inline const Table& kernels() { return active_isa() == 2 ? avx512 : active_isa() == 1 ? avx2 : sse2; }
#else
#define FORGECORE_DECLARE_KERNELS(Table) \
  extern const Table neon;               \
  inline const Table& kernels() { return neon; }
#endif
