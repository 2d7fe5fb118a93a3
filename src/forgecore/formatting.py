"""Text formatting for diagnostics and error messages."""

from collections.abc import Iterable


def format_list(names: Iterable[object], limit: int = 8) -> str:
    """The first `limit` names, and the count of the remaining ones."""
    items = [str(name) for name in names]
    shown = ", ".join(item if len(item) <= 60 else item[:57] + "..." for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
