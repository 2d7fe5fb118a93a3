"""Parquet and Feather files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from forgecore import limits
from forgecore.study.reading.errors import translate_library_errors
from forgecore.study.reading.formats.grid import convert_boolean_features, convert_frame
from forgecore.study.reading.sizes import check_size
from forgecore.study.reading.table import ReadOptions, Table


def read_parquet(path: Path, options: ReadOptions) -> Table:
    with path.open("rb") as file:
        with translate_library_errors(path):
            parquet = pq.ParquetFile(file)
            groups = [parquet.metadata.row_group(i) for i in range(parquet.num_row_groups)]
            schema = parquet.schema_arrow
        check_size(sum(group.total_byte_size for group in groups), limits.FILE_BYTES, path)
        _check_shape(sum(group.num_rows for group in groups), schema, path)
        with translate_library_errors(path):
            # As dictionaries, so that a long text is not copied for each row that repeats it.
            frame = _to_frame(pq.ParquetFile(file, metadata=parquet.metadata, read_dictionary=schema.names).read())
    return convert_frame(str(path), convert_boolean_features(frame, options), options.decimal)


def read_feather(path: Path, options: ReadOptions) -> Table:
    with translate_library_errors(path):
        feather = ds.dataset(path, format="feather")
        n_rows = feather.count_rows()
    _check_shape(n_rows, feather.schema, path)
    with translate_library_errors(path):
        frame = _to_frame(feather.to_table())
    return convert_frame(str(path), convert_boolean_features(frame, options), options.decimal)


def _check_shape(n_rows: int, schema: pa.Schema, path: Path) -> None:
    check_size(n_rows, limits.FILE_ROWS, path)
    check_size(n_rows * len(schema), limits.FILE_CELLS, path)
    if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
        raise ValueError(f"{path}: the column {nested[0]} has several values in each cell. Remove it.")


def _to_frame(table: pa.Table) -> pd.DataFrame:
    """With pandas' index as its first columns."""
    table.validate(full=True)  # Arrow trusts a file's offsets, and damaged ones would crash the conversion.
    frame = table.to_pandas()
    named = not isinstance(frame.index, pd.RangeIndex) or frame.index.name
    return frame.reset_index(allow_duplicates=True) if named else frame
