import platform
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keeps the tests, and the processes that they start, out of the user's compile cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DYNTENSOR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("DYNTENSOR_CACHE_MB", raising=False)
        yield


def needs(cpu, flag):
    is_present = (
        platform.machine() == "x86_64" and flag in Path("/proc/cpuinfo").read_text().split()
    )
    return pytest.param(cpu, marks=pytest.mark.skipif(not is_present, reason=f"needs {flag}"))


@pytest.fixture(params=["host", needs("x86-64-v3", "avx2"), needs("x86-64-v2", "sse4_2")])
def cpu(request, monkeypatch):
    """The widest and the narrowest vectors run with bounds checks, and AVX2 as users get it."""
    if request.param != "x86-64-v3":
        monkeypatch.setenv("DYNTENSOR_CHECK_BOUNDS", "1")
    return request.param
