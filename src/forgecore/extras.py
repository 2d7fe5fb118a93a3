"""Libraries that only some features need."""

from importlib import import_module
from typing import Any


def import_extra(module: str) -> Any:
    """Import an optional library, or raise an `ImportError` that gives the install command."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise

        raise ImportError(f"This requires {module}, which is not installed. Run: pip install {module}") from None
