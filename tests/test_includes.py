"""C++ includes point down only, as `lint-imports` checks for Python."""

import re
from pathlib import Path

CPP = Path(__file__).resolve().parents[1] / "cpp"
LEVELS = {"base": 0, "sorting": 1, "loss": 1}  # every other folder lies above these


def test_includes_point_down_and_never_to_python():
    files = list(CPP.glob("*/*.?pp"))
    assert files
    for path in files:
        text, own = path.read_text(encoding="utf-8"), path.parent.name
        assert not re.search(r"#include .(pybind11|Python)", text), path
        for other in set(re.findall(r'#include "([^/"]+)/', text)) - {own}:
            assert LEVELS.get(other, 2) < LEVELS.get(own, 2), f"{path} includes {other}"
