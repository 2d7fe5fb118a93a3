"""R's serialization format as a tree of objects: rdata's parser, under the size limits."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RObject
from rdata.parser._ascii import ParserASCII
from rdata.parser._parser import Parser, get_altrep_name
from rdata.parser._xdr import ParserXDR

from forgecore import limits
from forgecore.study.reading.formats.compression import read_bytes
from forgecore.study.reading.sizes import check_size, get_size_limit

EXPORT_HINT = (
    "In R, save the matrix and the sample table with saveRDS(): assay(x) and as.data.frame(colData(x)), exprs(x) and "
    'pData(x), or LayerData(x, "counts") and x[[]].'
)
_HEADER = re.compile(rb"(?:RD[XA][23]\r?\n)?([XA])\r?\n")


class _LimitedParser(Parser):
    """Counts the fields that it reads and the elements that it generates, since rdata has no limit on either."""

    field_count = max_field_count = 0

    def parse_int(self) -> int:
        self._count_fields(1)
        return super().parse_int()

    def expand_altrep_to_object(self, info: RObject, state: RObject) -> Any:
        name = get_altrep_name(info)
        if name == b"deferred_string":
            self._count_fields(2 * len(state.value[0].value))
        elif name.startswith(b"compact_"):
            length, start, step = state.value
            self._count_fields(int(length))
            # Not rdata's own expansion, which truncates a descending sequence.
            return state.info, start + step * np.arange(int(length))
        return super().expand_altrep_to_object(info, state)

    def _parse_bytecode(self, reference_list: Any, bytecode_rep_list: Any = None) -> Any:
        if bytecode_rep_list is None:
            self._count_fields(length := self.parse_int())
            bytecode_rep_list = [None] * length
        return super()._parse_bytecode(reference_list, bytecode_rep_list)

    def _count_fields(self, count: int) -> None:
        self.field_count += abs(count)
        if self.field_count > self.max_field_count:
            raise OverflowError


class _BinaryParser(_LimitedParser, ParserXDR): ...


class _TextParser(_LimitedParser, ParserASCII): ...


def parse_r_file(path: Path) -> RObject:
    content = read_bytes(path)
    if not (header := _HEADER.match(content)):
        raise ValueError(f"{path} was not written by R's save() or saveRDS(), or is damaged.")
    parser_class = _BinaryParser if header[1] == b"X" else _TextParser
    parser = parser_class(
        memoryview(content)[header.end() :], expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
    )
    del content, header
    parser.max_field_count = get_size_limit(limits.R_FIELDS, path)
    try:
        with warnings.catch_warnings(action="ignore"):
            root = parser.parse_all().object
        parser.check_complete()
    except Exception as error:
        check_size(parser.field_count, limits.R_FIELDS, path)
        cause = f"{type(error).__name__}: {error}"[:200]
        raise ValueError(f"{path} is damaged, or holds an unsupported R object ({cause}). {EXPORT_HINT}") from error
    return root
