"""Random loops, of the kinds that the loop passes rewrite, agree with ONNX Runtime."""

import numpy as np
import pytest
from support import assert_matches_onnxruntime, parse_onnx, random

# `{a}` and `{b}` are earlier values, which like the result are `batch x 4`.
FORMULAS = [
    "{r} = Gather (x, i)",
    "{r} = Gather (x, count)",
    "{r}_at = Sub (minus, i)\n{r} = Gather <axis = 1> (y, {r}_at)",
    "{r}_at = Mul (i, two)\n{r} = Gather (x, {r}_at)",
    "{r} = MatMul ({a}, w)",
    "{r}_w = Transpose (v)\n{r} = MatMul ({a}, {r}_w)",
    "{r}_in = Concat <axis = 1> ({a}, {b})\n{r} = MatMul ({r}_in, wide)",
    "{r} = Add ({a}, {b})",
    "{r} = Mul ({a}, bias)",
    "{r} = Tanh ({a})",
    "{r} = SequenceAt (list, minus)",
    "{r} = ReduceMean <axes = [1], keepdims = 0> (cache)",
]
CONDITIONS = ["Identity (goes)", "Less (next_count, end)", "Less (count, end)"]
GRAPH = """
random (float[T, B, 4] x, float[B, T, 4] y, float[B, 4] h0, float[4, 4] v, int64 steps, int64 end)
    => (float[B, 4] h, float[B, N, 4] grown, float[P, Q, 4] stacked, int64 counted) {{
  first_list = SequenceConstruct (h0)
  first_cache = Unsqueeze (h0, second)
  h, grown, all, counted = Loop (steps, yes, h0, first_cache, first_list, one) <
    body = step (int64 i, bool goes, float[B, 4] old, float[B, M, 4] cache, seq(float[B, 4]) list,
                 int64 count)
        => (bool again, float[B, 4] new, float[B, L, 4] next_cache, seq(float[B, 4]) next_list,
            int64 next_count) {{
      {formulas}
      new = Tanh ({state})
      row = Unsqueeze ({cached}, second)
      next_cache = Concat <axis = 1> (cache, row)
      next_list = SequenceInsert (list, {listed})
      next_count = Add (count, one)
      again = {condition}
    }}>
  stacked = ConcatFromSequence <axis = {axis}, new_axis = 1> (all)
}}
"""


def build(seed):
    rng = np.random.default_rng(seed)
    values, formulas = ["h0", "old"], []
    for index in range(10):
        formula = rng.choice(FORMULAS[:4] if index == 0 else FORMULAS)
        formulas.append(formula.format(r=f"t{index}", a=values[-1], b=rng.choice(values)))
        values.append(f"t{index}")
    text = GRAPH.format(
        formulas="\n".join(formulas),
        state=values[-1],
        cached=rng.choice(values),
        listed=rng.choice([*values[-3:], "new", "new"]),
        condition=rng.choice(CONDITIONS),
        axis=rng.integers(2),
    )
    integers = {"one": 1, "two": 2, "minus": -1, "second": [1], "yes": True}
    return parse_onnx(text, w=random(4, 4) / 3, wide=random(8, 4) / 4, bias=random(4), **integers)


def check(seed):
    input_sets = [
        {
            "x": random(20, batch, 4),
            "y": random(batch, 20, 4),
            "h0": random(batch, 4),
            "v": random(4, 4, seed=1) / 3,
            "steps": np.array(steps),
            "end": np.array(end),
        }
        for batch, steps, end in [(1, 0, 5), (1, 1, 0), (3, 9, 99), (2, 9, 4), (9000, 7, 7)]
    ]
    assert_matches_onnxruntime(build(seed), input_sets, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_loop(seed):
    check(seed)
