"""The `forgecore` command."""

import gc
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module

from forgecore.cli.arguments import build_parser
from forgecore.cli.terminal import name_flags
from forgecore.study.termination import exit_on_termination


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        arguments = build_parser().parse_args(argv)
        with exit_on_termination():
            _import_command(arguments.command)(arguments)
    except KeyboardInterrupt:
        message = "interrupted."
    except MemoryError:
        message = "out of memory."
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except (ValueError, ImportError) as error:
        message = name_flags(str(error))
    else:
        return 0
    print(f"forgecore: {message}", file=sys.stderr)
    return 1


@cache
def _import_command(command: str) -> Callable[[Namespace], None]:
    """Import NumPy and scikit-learn, which --help must not wait for.

    What they create lives to the end, so the garbage collector is kept from searching it, now and at exit.
    """
    gc.disable()
    try:
        return getattr(import_module(f"forgecore.cli.{'predict' if command == 'predict' else 'study'}"), command)
    finally:
        gc.freeze()
        gc.enable()
