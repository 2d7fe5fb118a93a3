"""AnnData files."""

import warnings
from pathlib import Path

from scipy.sparse import issparse

from forgecore.diagnostics import make_note
from forgecore.extras import import_extra
from forgecore.study.reading import vocabulary
from forgecore.study.reading.errors import translate_library_errors
from forgecore.study.reading.formats.grid import convert_frame
from forgecore.study.reading.formats.hdf5 import check_declared_size
from forgecore.study.reading.formats.sparse import RequiredFeatures, check_indices, convert_sparse
from forgecore.study.reading.layout.quantities import choose_quantity
from forgecore.study.reading.table import ReadOptions, Table, make_sample_table

_INDEX_NAMES = ("sample", "barcode", "sample_name", "sample_barcode")  # the first that no column of `obs` has


def read_h5ad(path: Path, options: ReadOptions, required: RequiredFeatures) -> Table:
    anndata = import_extra("anndata")
    check_declared_size(path)
    with (
        translate_library_errors(path),
        warnings.catch_warnings(action="ignore"),
    ):  # repeated names get our own note or error
        data = anndata.read_h5ad(path)
    headings = {vocabulary.normalise_heading(str(name)) for name in data.obs}
    index_name = next(
        (name for name in _INDEX_NAMES if vocabulary.normalise_heading(name) not in headings), "obs_names"
    )
    obs = convert_frame(str(path), data.obs.reset_index(names=index_name, allow_duplicates=True), ".")
    if options.as_text:
        return obs

    layers = {"X": (data.X, data.var_names)} | {name: (X, data.var_names) for name, X in data.layers.items() if name}
    if data.raw is not None:
        layers.setdefault("raw", (data.raw.X, data.raw.var_names))
    layers = {name: layer for name, layer in layers.items() if layer[0] is not None}
    if not layers:
        raise ValueError(f"{path} holds no matrix.")
    chosen = choose_quantity(list(layers), options.values, str(path))
    X, features = layers[chosen]
    names = list(map(str, data.obs_names)), list(map(str, features))
    with translate_library_errors(path):
        if X.shape != tuple(map(len, names)):
            raise ValueError("the shape does not match the names")
        if issparse(X):
            check_indices(X)
    if issparse(X):
        table = convert_sparse(str(path), X, *names, required)
    else:
        table = make_sample_table(str(path), *names)
        with translate_library_errors(path):
            table.numbers[:, 1:] = X
    table.header = [index_name, *(table.header or ())[1:]]
    table.annotations = obs.to_text_frame()
    if len(layers) > 1:
        table.diagnostics.append(
            make_note("values_selected", f"Took the values from the layer {chosen}.", values=chosen)
        )
    return table
