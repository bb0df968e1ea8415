"""Random programs give NumPy's results with and without `dyn-simplify`."""

import os

import dyntensor
import numpy as np
import pytest
from built_tools import run_dyn_opt
from random_programs import InvalidError, Program, random_inputs
from support import assert_same, compile_mlir

SEEDS = range(int(os.environ.get("DYNTENSOR_SEEDS", "6")))


def make_program(seed):
    """Returns a program, and inputs of which it accepts at least the first three."""
    rng = np.random.default_rng(seed)
    inputs = [random_inputs(rng) for _ in range(60)]
    return Program(rng, inputs[:3], length=10), inputs


def admits(predicted, size):
    if isinstance(predicted, dyntensor.AtMost):
        return size <= predicted.limit
    return predicted in (None, size)


@pytest.mark.parametrize("seed", SEEDS)
def test_results_and_predicted_shapes(seed, tmp_path):
    program, all_inputs = make_program(seed)
    models = [compile_mlir(program.text, tmp_path, simplify=on) for on in (False, True)]
    for inputs in all_inputs:
        named = {f"arg{index}": value for index, value in enumerate(inputs)}
        try:
            expected = program.evaluate(inputs)
        except InvalidError:
            continue
        except ValueError:
            # Simplifying may delete an op that fails, if nothing needs its elements.
            with pytest.raises(dyntensor.RunError):
                models[0].run(named)
            continue
        for model in models:
            assert_same(list(model.run(named).values()), expected)
        for shape, array in zip(models[1].output_shapes(named).values(), expected, strict=True):
            assert all(map(admits, shape, array.shape)), (shape, array.shape)


@pytest.mark.parametrize("seed", range(100, 100 + 3 * len(SEEDS)))
def test_simplify_is_idempotent(seed):
    once = run_dyn_opt(make_program(seed)[0].text, "--dyn-simplify")
    assert run_dyn_opt(once, "--dyn-simplify") == once
