#include "arrays.hpp"
#include "text/cells.hpp"

namespace forgecore::python {

void register_text(py::module_& m) {
  m.def("count_cells", &text::count_cells, "row"_a, "separator"_a);
  m.def(
      "read_plain_cells",
      [](const std::vector<std::string_view>& rows, char separator, char decimal, const Array<bool>& verbatim) {
        Array<double> numbers({static_cast<py::ssize_t>(rows.size()), verbatim.size()});
        const auto cells = as_mutable_matrix(numbers);
        const auto verbatim_mask = as_span(verbatim);
        auto unparsed = run_native(
            1, [&](ThreadPool&) { return text::read_plain_cells(rows, separator, decimal, verbatim_mask, cells); });
        return py::make_tuple(numbers, to_numpy(std::move(unparsed.indices)), to_numpy(std::move(unparsed.offsets)),
                              to_numpy(std::move(unparsed.characters)));
      },
      "rows"_a, "separator"_a, "decimal"_a, "verbatim"_a);
}

}  // namespace forgecore::python
