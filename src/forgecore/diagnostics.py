"""Structured records of what a step detected, chose or excluded.

Messages, like the library's errors, name a parameter in backticks: `label_column`, or `normalise='none'` with a value.
The command line rewrites those as its flags.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

type Severity = Literal["note", "warning"]


@dataclass(frozen=True)
class Diagnostic:
    """One finding of a step. A warning is a reason to doubt the score; a note only informs."""

    code: str
    """a stable identifier, such as `samples_excluded`"""
    severity: Severity
    message: str
    parameters: dict[str, Any] = field(default_factory=dict)
    """the message's facts, as JSON values"""


def make_note(code: str, message: str, **parameters: Any) -> Diagnostic:
    return Diagnostic(code, "note", message, parameters)


def make_warning(code: str, message: str, **parameters: Any) -> Diagnostic:
    return Diagnostic(code, "warning", message, parameters)


def get_messages(diagnostics: Iterable[Diagnostic], severity: Severity = "note") -> list[str]:
    return [diagnostic.message for diagnostic in diagnostics if diagnostic.severity == severity]
