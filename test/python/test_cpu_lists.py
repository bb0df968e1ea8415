"""One library with code for several CPUs."""

import platform

import dyntensor
import numpy as np
import pytest
from emulation import EmulatedModel, needs_qemu
from programs import dense, run_dense, write_library
from support import assert_same, parse_onnx, random

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")


@needs_qemu
@pytest.mark.parametrize("cpus", ["x86-64-v2,x86-64-v3,x86-64-v4", "avx512, SSE4.2,bdver2,avx2"])
def test_the_best_code_that_can_run_is_chosen(tmp_path, cpus):
    library, x = write_library(dense(), tmp_path / "model.so", cpus), random(13, 8)
    assert_same(dyntensor.load(library).run({"x": x})["y"], run_dense(x))
    for emulated, has_avx2 in ("Haswell", True), ("Nehalem", False):
        model = EmulatedModel(emulated, library)
        assert ("+avx2" in model.features) == has_avx2
        assert_same(model.run({"x": x})["y"], run_dense(x))
    with pytest.raises(dyntensor.LoadError, match=r"with sse4.1, sse4.2, popcnt, which this"):
        EmulatedModel("core2duo", library)


def test_equal_weights_are_stored_once(tmp_path):
    table, w = random(8000, 128), random(128, 2000)
    model = parse_onnx("g (int64[n] i) => (y) { x = Gather(t, i) y = MatMul(x, w) }", t=table, w=w)
    # The first two pack the product's weights alike.
    cpus = ["x86-64", "x86-64-v2", "x86-64-v4"]
    compiled = dyntensor.compile(model, cpu=cpus)
    i = np.int64([7999, 0, 5])
    assert_same(compiled.run({"i": i})["y"], table[i] @ w, atol=1e-4)
    assert compiled.output_shapes({"i": (5,)}) == {"y": (5, 2000)}
    compiled.save(tmp_path / "model.so")
    assert (tmp_path / "model.so").stat().st_size < table.nbytes + 2.6 * w.nbytes


@pytest.mark.parametrize(
    ("cpus", "error", "message"),
    [
        ("x86-64-v3,neoverse-n1", dyntensor.CompileError, "for one architecture"),
        ("x86-64-v3,", dyntensor.CompileError, "'' is not the name of a CPU"),
        (["x86-64-v3", "z80"], dyntensor.CompileError, "'z80' is not the name of a CPU"),
        ([], TypeError, "or a list of them"),
        (3, TypeError, "or a list of them"),
    ],
)
def test_bad_lists(cpus, error, message):
    with pytest.raises(error, match=message):
        dyntensor.compile(dense(), cpu=cpus)
