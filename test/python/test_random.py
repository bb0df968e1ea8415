"""Random ops have the right distributions, and draw afresh each time that they run."""

import dyntensor
import numpy as np
from fanout import fan_out
from support import assert_same, parse_onnx, random

COUNT = 100_000
# About six standard errors of the figures below.
TOLERANCE = 0.02


def test_distributions():
    nodes = [
        "RandomUniformLike<low = 1.0, high = 3.0, seed = 1.0>(x)",
        f"RandomNormal<shape = [{COUNT}], mean = 5.0, scale = 0.5, dtype = 11, seed = 2.0>()",
        "RandomNormalLike<seed = 3.0>(x)",
        "Bernoulli<dtype = 9, seed = 4.0>(x)",
        f"Multinomial<sample_size = {COUNT}, seed = 5.0>(logits)",
    ]
    logits = np.float32([[0, -np.inf, np.log(3)]])
    model = dyntensor.compile(fan_out("float[?, ?] x", nodes, logits=logits))
    x = np.full((2, COUNT), 0.3, np.float32)
    uniform, double, normal, coins, classes = model.run({"x": x}).values()
    assert 1 <= uniform.min() < uniform.max() <= 3
    assert [y.dtype for y in (double, coins, classes)] == [np.float64, bool, np.int32]
    assert set(classes[0]) == {0, 2}
    figures = [
        (uniform.mean(), 2),
        (uniform.var(), 1 / 3),
        (double.mean(), 5),
        (double.std(), 0.5),
        ((abs(normal) < 1).mean(), 0.6827),
        (np.corrcoef(normal)[0, 1], 0),
        (np.corrcoef(uniform[0, 1:], uniform[0, :-1])[0, 1], 0),
        (coins.mean(), 0.3),
        ((classes == 2).mean(), 0.75),
    ]
    np.testing.assert_allclose(*zip(*figures, strict=True), atol=TOLERANCE)


def test_no_two_draws_are_the_same():
    model = dyntensor.compile(
        parse_onnx("""g (float[N] x, int64 n) => (a, b, steps) {
            a = RandomUniformLike(x)
            b = RandomUniformLike(x)
            steps = Loop(n, "") <body = body (int64 i, bool go) => (bool go, float[8] r) {
                r = RandomUniform<shape = [8], seed = 1.0>()
            }>
        }""")
    )
    runs = [model.run({"x": random(8), "n": np.int64(3)}) for _ in range(2)]
    rows = np.vstack([draws for run in runs for draws in run.values()])
    assert len(np.unique(rows, axis=0)) == len(rows) == 10


def test_dropout_trains_or_not_at_run_time():
    node = "y, mask = Dropout<seed = 7>(x, ratio, training)"
    model = dyntensor.compile(fan_out("float[?] x, float ratio, bool training", [node]))
    x = random(COUNT)
    for ratio, training, kept in [(0.2, False, 1), (0, True, 1), (0.2, True, 0.8)]:
        inputs = {"x": x, "ratio": np.float32(ratio), "training": np.array(training)}
        y, mask = model.run(inputs).values()
        assert abs(mask.mean() - kept) < TOLERANCE
        assert_same(y, x * mask / np.float32(kept))
