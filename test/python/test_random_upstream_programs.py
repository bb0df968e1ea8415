"""Compares random programs of upstream's ops with NumPy, which shares no rewrite with us."""

import os
import random

import numpy as np
import pytest
from support import assert_same, compile_mlir
from upstream_programs import make_program

PROGRAMS = int(os.environ.get("DYNTENSOR_RANDOM_PROGRAMS", "30"))


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_random_program(seed, tmp_path):
    text, arguments, evaluate = make_program(random.Random(seed), ops=12)
    model = compile_mlir(text, tmp_path, simplify=seed % 3 != 0)
    rng = np.random.default_rng(seed)
    for _ in range(6):
        inputs = [rng.integers(-2, 6, argument.shape) for argument in arguments]
        got = model.run({f"arg{position}": np.asarray(x) for position, x in enumerate(inputs)})
        assert_same(list(got.values()), evaluate(inputs))
