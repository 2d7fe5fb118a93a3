#include "sorting/kernels.hpp"

#include "sorting/network.hpp"

namespace forgecore::sorting {
namespace {

void sort_columns(double* values, Index n) { sort_lanes(reinterpret_cast<Doubles*>(values), n); }

}  // namespace

constinit const Kernels FORGECORE_ISA{Doubles::size, sort_columns};

}  // namespace forgecore::sorting
