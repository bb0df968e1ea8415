import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keeps the tests, and the processes that they start, out of the user's compile cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DYNTENSOR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("DYNTENSOR_CACHE_MB", raising=False)
        yield
