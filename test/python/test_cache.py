"""The compile cache gives what the compiler would, and survives what happens to files."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import dyntensor
import pytest
from dyntensor import _compiler, cache
from dyntensor.compiler import build
from dyntensor.options import Options
from dyntensor.source import Source
from programs import WEIGHTS, dense, run_dense, run_python, save
from support import assert_same, parse_onnx, random

RUN = """
import sys, dyntensor
y = dyntensor.compile(sys.argv[1]).run({"x": [[1.0] * 8]})["y"]
print("dyntensor._compiler" in sys.modules, y.sum())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DYNTENSOR_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(monkeypatch):
    """Returns a function that checks a model's result, and says if it had to be compiled."""
    calls = []
    real = _compiler.compile
    monkeypatch.setattr(_compiler, "compile", lambda *args: calls.append(args) or real(*args))

    def check(model, weights=WEIGHTS, **options):
        calls.clear()
        x = random(3, 8)
        assert_same(dyntensor.compile(model, **options).run({"x": x})["y"], run_dense(x, weights))
        return bool(calls)

    return check


def test_concurrent_writers_and_a_hit_without_the_compiler(tmp_path, folder):
    path = save(dense(), tmp_path)
    with ThreadPoolExecutor() as pool:
        first = list(pool.map(lambda _: run_python(RUN, path), range(2)))
    assert len(list(folder.iterdir())) == 1
    has_compiler, total = run_python(RUN, path).split()
    assert has_compiler == "False"
    assert {line.split()[1] for line in first} == {total}


def test_key(tmp_path, compiles, monkeypatch):
    path = save(dense(), tmp_path)
    assert compiles(path)
    assert not compiles(path, threads=1)
    assert not compiles(dense())
    assert compiles(path, simplify=False)
    assert compiles(save(dense(weights=-WEIGHTS), tmp_path), -WEIGHTS)
    monkeypatch.setattr(cache._runtime, "cpu_features", lambda: "+sse3")
    assert compiles(dense())
    monkeypatch.setattr(cache, "_identify_compiler", lambda: b"another build")
    assert compiles(dense())


def test_external_weights_are_in_the_key(tmp_path, folder, compiles):
    path = save(dense(), tmp_path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert compiles(path)
    assert not compiles(path)
    (tmp_path / "w.bin").write_bytes((-WEIGHTS).tobytes())
    assert compiles(path, -WEIGHTS)
    next(folder.glob("*.files")).write_bytes(b"\xff\0nonsense")
    assert compiles(path, -WEIGHTS)
    assert not compiles(path, -WEIGHTS)
    (tmp_path / "w.bin").unlink()
    with pytest.raises(dyntensor.CompileError, match=r"w\.bin"):
        dyntensor.compile(path)


def test_damaged_entry_is_recompiled(folder, compiles):
    compiles(dense(weights=-WEIGHTS), -WEIGHTS)
    (other,) = folder.iterdir()
    compiles(dense())
    (entry,) = set(folder.iterdir()) - {other}
    good = entry.read_bytes()
    flipped = bytearray(good)
    flipped[len(good) // 2] ^= 1
    for damaged in b"", good[:5000], flipped, other.read_bytes():
        entry.unlink()
        entry.write_bytes(damaged)
        assert compiles(dense())
        assert not compiles(dense())


def test_least_recently_used_entry_goes(folder, compiles, monkeypatch):
    compiles(dense())
    (recent,) = folder.iterdir()
    old, foreign, draft = (
        folder / f"{'0' * 64}.so",
        folder / "mine.so",
        folder / "dyntensor-draft-x",
    )
    draft.mkdir()
    for path in old, foreign:
        path.write_bytes(bytes(1 << 20))
    for path, seconds in (recent, 1), (old, 2), (foreign, 0), (draft, 0):
        os.utime(path, (seconds, seconds))
    assert not compiles(dense())
    monkeypatch.setenv("DYNTENSOR_CACHE_MB", "1")
    assert compiles(dense(), simplify=False)
    assert [path.exists() for path in (recent, foreign, old, draft)] == [True, True, False, False]


@pytest.mark.parametrize("setting", ["", "/dev/null/cache"])
def test_without_a_usable_cache(compiles, monkeypatch, setting):
    monkeypatch.setenv("DYNTENSOR_CACHE_DIR", setting)
    assert compiles(dense())
    assert compiles(dense())


@pytest.mark.parametrize("moment", ["importing", "linking"])
def test_cache_deleted_while_compiling(folder, moment):
    def delete(activity):
        if activity == moment:
            shutil.rmtree(folder, ignore_errors=True)

    model, x = build(Source(dense()), Options(), dyntensor.load, delete), random(2, 8)
    assert_same(model.run({"x": x})["y"], run_dense(x))


def test_model_replaced_while_compiling_is_not_stored(tmp_path, compiles):
    path = save(dense(), tmp_path)

    def replace(activity):
        if activity == "linking":
            save(dense(weights=-WEIGHTS), tmp_path)

    build(Source(path), Options(), dyntensor.load, replace)
    assert compiles(path, -WEIGHTS)


def test_oversized_entries_displace_nothing(folder, compiles, monkeypatch):
    monkeypatch.setenv("DYNTENSOR_CACHE_MB", "1")
    compiles(dense())
    kept = set(folder.iterdir())
    large = parse_onnx("g (float[N] x) => (float[N] y) { y = Mul(x, w) }", w=random(1 << 19))
    dyntensor.compile(large)
    assert set(folder.iterdir()) == kept
    (folder / f"{'0' * 64}.so").write_bytes(bytes(2 << 20))
    compiles(dense(), simplify=False)
    assert not compiles(dense())


@pytest.mark.parametrize(
    ("variable", "value", "place"),
    [
        ("XDG_CACHE_HOME", "not/absolute", ".cache/dyntensor"),
        ("DYNTENSOR_CACHE_DIR", "~/100% of %s", "100% of %s"),
        ("DYNTENSOR_CACHE_DIR", "-near", "-near"),
        ("DYNTENSOR_CACHE_DIR", "@near", "@near"),
        ("TMPDIR", "/no/such/folder", ".cache/dyntensor"),
    ],
)
def test_where_the_cache_is(tmp_path, compiles, monkeypatch, variable, value, place):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "DYNTENSOR_CACHE_DIR", "XDG_CACHE_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, value)
    compiles(dense())
    assert [path.suffix for path in (tmp_path / place).iterdir()] == [".so"]
