#include "arrays.hpp"

namespace forgecore::python {

void register_base(py::module_& m);
void register_fnt(py::module_& m);
void register_forest(py::module_& m);
void register_graph(py::module_& m);
void register_layer(py::module_& m);
void register_linear(py::module_& m);
void register_loss(py::module_& m);
void register_network(py::module_& m);
void register_scaling(py::module_& m);
void register_text(py::module_& m);

PYBIND11_MODULE(_core, m) {
  register_base(m);
  register_fnt(m);
  register_forest(m);
  register_graph(m);
  register_layer(m);
  register_loss(m);
  register_linear(m);  // after Loss, which its signatures name
  register_network(m);
  register_scaling(m);
  register_text(m);
}

}  // namespace forgecore::python
