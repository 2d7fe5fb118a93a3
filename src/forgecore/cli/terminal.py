"""Printing the library's messages in the command line's terms."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace

from forgecore.diagnostics import Diagnostic

_PARAMETER = re.compile(r"`([a-z_.]+)(?:=('?)([^`]*)\2)?`")
_SAME_NAME = (
    "above classes clinical covariates decimal event_column event_value horizon label_column label_sheet labels "
    "max_missing max_zeros normalise overwrite positive samples_in sheet values"
)
_FLAGS = {name: "--" + name.replace("_", "-") for name in _SAME_NAME.split()} | {
    "batches": "--batch-column",
    "groups": "--group-column",
    "known_classes": "--classes",
    "time_columns": "--time-column",
    "shared_features": "--features-of",
    "test.y": "--test-labels",
}
TEST_FLAGS = _FLAGS | {
    name: "--test-" + name.replace("_", "-")
    for name in ("decimal", "label_sheet", "labels", "samples_in", "sheet", "values")
}
"""For messages about the files of a second cohort."""
_VALUES = {".": " point", ",": " comma", "True": ""}
_INFERENCE = re.compile(r"(?:omit `\w+` and )?([Rr])emov(e|ing) '(batches|depth|groups)' from `infer`")
_INFERENCE_FLAGS = {"batches": "--batch-column none", "depth": "--no-depth-adjustment", "groups": "--group-column none"}


def name_flags(message: str, flags: Mapping[str, str] = _FLAGS) -> str:
    """Rewrite each parameter that a library message names, such as `samples_in='rows'`, as its flag."""

    def format_inference(match: re.Match[str]) -> str:
        initial, ending, name = match.groups()
        return f"{'U' if initial == 'R' else 'u'}s{ending} {_INFERENCE_FLAGS[name]}"

    def format_flag(match: re.Match[str]) -> str:
        name, _, value = match.groups()
        if name not in flags:
            return match[0]
        return flags[name] + ("" if value is None else _VALUES.get(value, f" {value}"))

    return _PARAMETER.sub(format_flag, _INFERENCE.sub(format_inference, message))


def translate_diagnostics(diagnostics: Iterable[Diagnostic], flags: Mapping[str, str] = _FLAGS) -> list[Diagnostic]:
    return [replace(diagnostic, message=name_flags(diagnostic.message, flags)) for diagnostic in diagnostics]


def print_messages(*lines: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # a name that the terminal cannot encode must not end the run
    for line in lines:
        print(name_flags(line).encode(encoding, "replace").decode(encoding), flush=True)
