import platform
from pathlib import Path

import pytest
from emulation import emulate, is_arm, needs_qemu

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


def pytest_generate_tests(metafunc):
    """A test that takes `cpu` runs for each vector width, and on the CPUs of its mark `arm`."""
    marks = metafunc.definition.iter_markers
    if "cpu" not in metafunc.fixturenames or any("cpu" in m.args[0] for m in marks("parametrize")):
        return
    cpus = ["host", needs("x86-64-v3", "avx2"), needs("x86-64-v2", "sse4_2")]
    cpus += [pytest.param(cpu, marks=needs_qemu) for mark in marks("arm") for cpu in mark.args]
    metafunc.parametrize("cpu", cpus, indirect=True)


@pytest.fixture
def cpu(request, monkeypatch):
    """The widest and the narrowest vectors run with bounds checks, and others as users get them."""
    if request.param in ("host", "x86-64-v2"):
        monkeypatch.setenv("DYNTENSOR_CHECK_BOUNDS", "1")
    if is_arm(request.param):
        emulate(request.param, monkeypatch)
    return request.param
