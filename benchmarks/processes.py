"""Running Python in a subprocess, so that timings include imports."""

import subprocess
import sys


def run_python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
