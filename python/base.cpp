#include <cstdlib>

#include "arrays.hpp"
#include "base/isa.hpp"

namespace forgecore::python {

void register_base(py::module_& m) {
  m.def("available_isas", available_isas);
  m.def("active_isa", [] { return available_isas()[active_isa()]; });
  m.def("use_isa", use_isa, "name"_a);
  if (const char* name = std::getenv("FORGECORE_ISA")) use_isa(name);
}

}  // namespace forgecore::python
