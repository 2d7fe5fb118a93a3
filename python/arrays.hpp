// What all binding units share: views of NumPy arrays, and running native code without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <span>

#include "base/thread_pool.hpp"

namespace forgecore::python {

namespace py = pybind11;
using namespace py::literals;

/// Contiguous. An argument of another layout is copied, and one of a type that would lose precision is refused.
template <class T>
using Array = py::array_t<T, py::array::c_style>;
/// Float32 with any strides.
using Data = py::array_t<float, 0>;

template <class T>
std::span<const T> as_span(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> as_mutable_span(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

template <class T>
MatrixView<const T> as_matrix(const Array<T>& array) {
  require(array.ndim() == 2, "Expected a matrix.");
  return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
MatrixView<T> as_mutable_matrix(Array<T>& array) {
  return {array.mutable_data(), array.shape(0), array.shape(1)};
}

inline DataView as_strided_view(const Data& x) {
  constexpr Index size = sizeof(float);
  require(x.ndim() == 2 && x.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_, "Expected an aligned matrix.");
  return {x.data(), x.shape(0), x.shape(1), x.strides(0) / size, x.strides(1) / size};
}

inline StridedView<float> as_mutable_strided_view(Data& x) {
  const DataView view = as_strided_view(x);
  return {x.mutable_data(), view.rows, view.cols, view.row_stride, view.col_stride};
}

/// Hands a vector's memory to NumPy.
template <class T>
Array<T> to_numpy(std::vector<T>&& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  const std::vector<T>& kept = *owned.release();
  return Array<T>(std::ssize(kept), kept.data(), owner);
}

/// Runs `job(pool)` without the GIL, ending it on Ctrl-C.
template <class Job>
auto run_native(int n_threads, Job job) {
  const py::gil_scoped_release unlocked;
  ThreadPool pool(n_threads, [] {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  return job(pool);
}

}  // namespace forgecore::python
