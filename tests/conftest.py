from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The directory of real data and sample files next to the checkout."""
    directory = Path(__file__).resolve().parents[2] / "shared"
    if not directory.is_dir():
        pytest.skip("needs the real data and sample files in ../shared")
    return directory


@pytest.fixture(params=["sse2", "avx2", "avx512", "neon"])
def each_isa(request):
    """Run the test once with the kernels of each instruction set that this CPU has."""
    from forgecore import _core

    if request.param not in _core.available_isas():
        pytest.skip(f"this CPU has no {request.param}")
    previous_isa = _core.active_isa()
    _core.use_isa(request.param)
    yield request.param
    _core.use_isa(previous_isa)
