"""LSTM, GRU and RNN give what ONNX Runtime gives."""

import dyntensor
import numpy as np
import pytest
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random

WIDTH, HIDDEN = 3, 5
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def build(op, attributes="", *, full=True, hidden_size=HIDDEN):
    """With `full`, the node has biases, lengths, initial states and peepholes."""
    count = 2 if "bidirectional" in attributes else 1
    rows = GATES[op] * HIDDEN
    weights = {"w": random(count, rows, WIDTH), "r": random(count, rows, HIDDEN) / 2}
    states = ["h", "c"] if op == "LSTM" else ["h"]
    inputs, operands = "float[?, ?, ?] x", "x, w, r"
    if full:
        weights["b"] = random(count, 2 * rows)
        inputs += ", int32[?] lengths" + "".join(f", float[?, ?, ?] {name}" for name in states)
        operands += f", b, lengths, {', '.join(states)}"
    if full and op == "LSTM":
        weights["p"] = random(count, 3 * HIDDEN)
        operands += ", p"
    outputs = ["y", *(f"last_{name}" for name in states)]
    attributes = ", ".join(filter(None, [f"hidden_size = {hidden_size}", attributes]))
    model = parse_onnx(
        f"""g ({inputs}) => ({", ".join(f"float[] {name}" for name in outputs)}) {{
          {", ".join(outputs)} = {op}<{attributes}>({operands})
        }}""",
        **weights,
    )

    def make_inputs(steps, *lengths):
        values = {"x": random(steps, len(lengths), WIDTH)}
        if full:
            values["lengths"] = np.int32(lengths)
            values |= {name: random(count, len(lengths), HIDDEN, seed=ord(name)) for name in states}
        return values

    return model, make_inputs


@pytest.mark.parametrize(
    ("op", "attributes", "full"),
    [
        ("LSTM", "", False),
        ("LSTM", 'direction = "bidirectional"', True),
        ("LSTM", 'direction = "reverse", clip = 0.7, input_forget = 1', True),
        (
            "LSTM",
            'activations = ["HardSigmoid", "ScaledTanh", "Softsign"], '
            "activation_alpha = [0.3, 1.5], activation_beta = [0.4, 0.5]",
            False,
        ),
        ("GRU", 'direction = "bidirectional", clip = 1.5', True),
        ("GRU", 'direction = "reverse", linear_before_reset = 1', True),
        (
            "GRU",
            'direction = "bidirectional", activations = ["Sigmoid", "LeakyRelu", "Sigmoid", "Elu"],'
            " activation_alpha = [0.2, 0.6]",
            False,
        ),
        ("RNN", 'direction = "bidirectional", activations = ["Relu", "Softplus"]', True),
        ("RNN", "clip = 0.5", False),
    ],
)
def test_matches_onnxruntime(op, attributes, full):
    model, make_inputs = build(op, attributes, full=full)
    cases = [(4, 4, 2, 1), (1, 1), (6, 3, 0, 6, 5)]
    assert_matches_onnxruntime(model, [make_inputs(*case) for case in cases], atol=1e-4)


@pytest.mark.parametrize("op", ["LSTM", "GRU"])
def test_batch_first_layout_is_the_transpose(op):
    model, make_inputs = build(op, 'direction = "bidirectional"')
    inputs = make_inputs(4, 4, 2, 3)
    want = dyntensor.compile(model).run(inputs)
    swapped = {name: x if x.ndim == 1 else x.swapaxes(0, 1) for name, x in inputs.items()}
    got = dyntensor.compile(build(op, 'direction = "bidirectional", layout = 1')[0]).run(swapped)
    assert_same(got.pop("y"), want["y"].transpose(2, 0, 1, 3))
    for name, state in got.items():
        assert_same(state, want[name].swapaxes(0, 1))


def test_empty_and_bad_inputs():
    model, make_inputs = build("LSTM", 'direction = "bidirectional"')
    compiled = dyntensor.compile(model)
    for steps, lengths in [(0, (0, 0)), (3, ())]:
        got = compiled.run(make_inputs(steps, *lengths))
        assert got["y"].shape == (steps, 2, len(lengths), HIDDEN)
        assert_same(got["last_c"], np.zeros((2, len(lengths), HIDDEN), np.float32))
    for change, message in [
        ({"lengths": np.int32([4, 1])}, "between 0 and 3"),
        ({"lengths": np.int32([-1, 1])}, "between 0 and 3"),
        ({"lengths": np.int32([1])}, "input 4 must have size 2 on axis 0, but has 1"),
        ({"c": random(2, 1, HIDDEN)}, "input 6 must have size 2 on axis 1, but has 1"),
        ({"x": random(3, 2, WIDTH + 1)}, "input 1 must have size 4 on axis 2, but has 3"),
    ]:
        with pytest.raises(dyntensor.RunError, match=message):
            compiled.run(make_inputs(3, 3, 2) | change)


@pytest.mark.parametrize(
    ("attributes", "hidden_size", "message"),
    [
        ('direction = "sideways"', HIDDEN, "no direction 'sideways'"),
        ('activations = ["Tanh"]', HIDDEN, "must have 2 entries, but has 1"),
        ('activations = ["Tanh", "Cube"]', HIDDEN, "no activation 'Cube'"),
        ("layout = 2", HIDDEN, "must be 0 or 1"),
        ("clip = -1.0", HIDDEN, "must be positive"),
        ("", 4, "input 1 must have size 12 on axis 1, but has 15"),
    ],
)
def test_malformed_node_is_refused(attributes, hidden_size, message):
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.compile(build("GRU", attributes, hidden_size=hidden_size)[0])
