"""Python loops over a dynamic length become one native loop, without TorchScript."""

import pickle
import runpy

import dyntensor
import pytest

torch = pytest.importorskip("torch", reason="needs `pip install -r requirements-torch.txt`")

from dyntensor.torch import module as front_end  # noqa: E402 - it imports torch.
from torch import nn  # noqa: E402
from torch_support import assert_matches  # noqa: E402

SHAPES = [{0: "steps", 1: "batch"}]


@pytest.fixture(autouse=True)
def _without_torchscript(monkeypatch):
    def refuse(*_):
        raise dyntensor.CompileError

    monkeypatch.setattr(front_end, "compile_scripted", refuse)
    torch.manual_seed(0)


class Stacked(nn.Module):
    """Has states that start as None, and an inner loop of a fixed length."""

    def __init__(self):
        super().__init__()
        self.cells = nn.ModuleList([nn.LSTMCell(3, 4), nn.LSTMCell(4, 4)])

    def forward(self, x):
        states, outputs = [None, None], []
        for step in x:
            for layer, cell in enumerate(self.cells):
                states[layer] = cell(step if layer == 0 else states[0][0], states[layer])
            outputs.append(states[-1][0])
        return torch.stack(outputs, 1), states, outputs[-1], len(outputs)


def by_index(x):
    out, total, count = torch.zeros_like(x), 0, 0
    for t in reversed(range(len(x))):
        total = total + x[t] * t
        out[t] = total
        count += 2
    return out, count


class Sum:
    total = 0

    def add(self, x):
        self.total = self.total + x
        return self.total


def through_an_object(x):
    running = Sum()
    return torch.stack([running.add(step) for step in x])


def nested(x):
    sums = []
    for t, (a, b) in enumerate(zip(x, x.flip(0), strict=True)):
        scaled = [row * row.sum() for row in (a - b).unbind(0)]
        sums += [torch.stack(scaled) + t]
    return torch.cat(sums[::-1], -1)


@pytest.mark.parametrize(
    "function",
    [Stacked(), by_index, through_an_object, nested],
    ids=["stacked", "index", "object", "nested"],
)
def test_one_version_takes_any_length(function):
    compiled = dyntensor.from_torch(function, torch.randn(4, 2, 3), dynamic_shapes=SHAPES)
    # A pickle cannot compile further versions.
    copy = pickle.loads(pickle.dumps(compiled))
    for steps, batch in (7, 3), (2, 2):
        assert_matches(copy, function, torch.randn(steps, batch, 3))
    assert_matches(compiled, function, torch.randn(1, 2, 3))


def reads_its_list(x):
    seen = []
    for step in x:
        seen.append(step * len(seen))
    return torch.stack(seen)


def alternates(x):
    total, is_odd = x[0], False
    for step in x:
        total, is_odd = total + step if is_odd else total, not is_odd
    return total


def hides_its_state(x):
    total = x[0]

    def add(step):
        nonlocal total
        total = total + step
        return total

    return torch.stack([add(step) for step in x])


def grows(x):
    joined = x[0]
    for step in x:
        joined = torch.cat([joined, step])
    return joined


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (reads_its_list, "cannot read the list"),
        (alternates, "'is_odd' changes"),
        (hides_its_state, "'total .* changes"),
        (grows, "changes its shape"),
    ],
)
def test_what_cannot_be_carried_is_refused(function, message):
    code = function.__code__
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.from_torch(function, torch.randn(4, 2), dynamic_shapes=[{0: "steps"}])
    assert function.__code__ is code


def test_python_checks_of_values_are_kept(tmp_path):
    # pytest rewrites the assertions of this file.
    (tmp_path / "checked.py").write_text(
        "def function(x):\n"
        "    assert (x > 0).all(), 'not positive'\n"
        "    if x.sum() > 9:\n"
        "        raise ValueError('too large')\n"
        "    return x * 2\n"
    )
    function = runpy.run_path(str(tmp_path / "checked.py"))["function"]
    compiled = dyntensor.from_torch(function, torch.ones(2))
    assert_matches(compiled, function, torch.ones(2))
    for value, message in (-1, "checked.py:2: not positive"), (5, "too large"):
        with pytest.raises(dyntensor.RunError, match=message):
            compiled(torch.ones(2) * value)
