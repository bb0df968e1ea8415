"""`from_torch` gives what PyTorch gives, for eager and for scripted modules."""

import itertools
import math
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import dyntensor
import pytest

torch = pytest.importorskip("torch", reason="needs `pip install -r requirements-torch.txt`")

import torch_lstms as lstms  # noqa: E402 - it imports torch.
from torch import Tensor, nn  # noqa: E402
from torch.jit._script import script  # noqa: E402 - PyTorch 2.16 has dropped the public name.
from torch_support import assert_matches  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

WIDTH, HIDDEN = 3, 4
LSTM_SHAPES = ({0: "steps", 1: "batch"}, {0: "batch"})


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def lstm_inputs(steps, batch, *counts):
    def make_states(counts):
        if counts:
            return [make_states(counts[1:]) for _ in range(counts[0])]
        return torch.randn(batch, HIDDEN), torch.randn(batch, HIDDEN)

    return torch.randn(steps, batch, WIDTH), make_states(counts)


LSTMS = {
    "single": (lambda: lstms.Layer(WIDTH, HIDDEN), ()),
    "normalised": (lambda: lstms.Layer(WIDTH, HIDDEN, True), ()),
    "stacked": (lambda: lstms.Stacked(lstms.Layer(n, HIDDEN) for n in (WIDTH, HIDDEN)), (2,)),
    "prepending": (
        lambda: lstms.Bidirectional(WIDTH, HIDDEN, backward=lstms.PrependingLayer),
        (2,),
    ),
    "stacked_bidirectional": (
        lambda: lstms.StackedBidirectional(
            lstms.Bidirectional(n, HIDDEN, True) for n in (WIDTH, 2 * HIDDEN)
        ),
        (2, 2),
    ),
}


@pytest.mark.parametrize("name", LSTMS)
def test_scripted_lstm_at_other_sizes(name):
    make, counts = LSTMS[name]
    module = script(make())
    compiled = dyntensor.from_torch(module, lstm_inputs(5, 2, *counts), dynamic_shapes=LSTM_SHAPES)
    for steps, batch in [(5, 2), (1, 1), (9, 3)]:
        assert_matches(compiled, module, *lstm_inputs(steps, batch, *counts))
    with pytest.raises(dyntensor.RunError):
        compiled(*lstm_inputs(0, 2, *counts))


def test_eager_loop_that_cannot_be_traced_is_scripted():
    module = lstms.PrependingLayer(WIDTH, HIDDEN)
    compiled = dyntensor.from_torch(module, lstm_inputs(2, 2), dynamic_shapes=LSTM_SHAPES)
    assert_matches(compiled, module, *lstm_inputs(7, 3))
    assert module.training


def test_built_in_lstm():
    module = nn.LSTM(WIDTH, HIDDEN, 2, bidirectional=True)
    shapes = ({0: "steps", 1: "batch"},)
    compiled = dyntensor.from_torch(module, (torch.randn(4, 2, WIDTH),), dynamic_shapes=shapes)
    for steps, batch in [(6, 3), (1, 1)]:
        assert_matches(compiled, module, torch.randn(steps, batch, WIDTH))


class Pair(NamedTuple):
    left: Tensor
    right: Tensor


class Containers(nn.Module):
    def forward(
        self, items: list[Tensor], pair: Pair, named: dict[str, Tensor], n: int, k: float = 2.0
    ):
        total = pair.left
        for _ in range(n):
            total = total + pair.right * k
        result = {"total": total}
        result["same"] = named["x"]
        return [item * named["x"] for item in items[1::2]], result, Pair(total, total), len(items)


def test_scripted_containers_and_numbers():
    def inputs(count, size, n):
        items = [torch.randn(index + 1, size) for index in range(count)]
        return items, Pair(torch.randn(size), torch.randn(size)), {"x": torch.randn(size)}, n

    module = script(Containers())
    shapes = {"pair": {0: "size"}, "named": {"x": ["size"]}}
    compiled = dyntensor.from_torch(module, inputs(2, 3, 2), dynamic_shapes=shapes)
    for case in [(2, 3, 2), (5, 1, 0), (0, 4, 7)]:
        assert_matches(compiled, module, *inputs(*case))


def edit_lists(x: Tensor, start: int, end: int):
    rows = x.unbind(0)
    edited = [x[0]]
    edited.extend(rows)
    edited.reverse()
    return edited, rows[start:end], rows[start:end:-1], rows[start::-2]


def clear_list(x: Tensor):
    rows = x.unbind(0)
    rows.clear()
    return rows


def test_list_ops_that_the_exporter_lacks():
    function = script(edit_lists)
    compiled = dyntensor.from_torch(
        function, (torch.randn(3, 2), 0, 1), dynamic_shapes={"x": {0: "n"}}
    )
    for size, start, end in itertools.product((1, 4), range(-5, 6), range(-5, 6)):
        assert_matches(compiled, function, torch.randn(size, 2), start, end)
    with pytest.raises(dyntensor.CompileError, match="aten::clear"):
        dyntensor.from_torch(script(clear_list), torch.ones(2))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.head = nn.Linear(4, 2)

    def forward(self, inputs, unused, *, scale):
        features = self.layers(inputs["image"])
        scores = self.head(features.mean((2, 3))) * scale + inputs["bias"][0]
        return {"scores": scores, "more": [features, (unused, None, features.shape[0])]}


def test_eager_module_keeps_its_structure():
    def inputs(*shape):
        return {"image": torch.randn(*shape), "bias": [torch.randn(2)]}, torch.ones(1)

    module = Net().eval()
    axes = {0: torch.export.Dim("batch"), 2: "height", -1: "width"}
    compiled = dyntensor.from_torch(
        module, inputs(1, 3, 8, 8), {"scale": 2.0}, dynamic_shapes={"inputs": {"image": axes}}
    )
    for shape in [(1, 3, 8, 8), (5, 3, 7, 12)]:
        assert_matches(compiled, module, *inputs(*shape), scale=2.0)

    named, unused = inputs(1, 3, 8, 8)
    for args, scale, message in [
        ((named, unused), 3.0, "is 3.0, but was compiled in as 2.0"),
        ((named,), 2.0, "differs in structure"),
        ((named, "text"), 2.0, "'unused' must be a tensor, but is a str"),
        ((named, unused.double()), 2.0, "float32"),
        (inputs(1, 4, 8, 8), 2.0, r"\[\?, 3, \?, \?\]"),
    ]:
        with pytest.raises(dyntensor.RunError, match=message):
            compiled(*args, scale=scale)


def test_branch_on_a_size_is_not_baked_in():
    def function(x):
        return x + 1 if x.shape[0] > 4 else x * 2

    compiled = dyntensor.from_torch(function, torch.randn(6), dynamic_shapes=[{0: "n"}])
    for size in (9, 3, 1, 5):
        assert_matches(compiled, function, torch.randn(size))


def test_writes_to_arguments_and_bfloat16():
    def function(total, x):
        return total.add_(x).t()

    def inputs():
        return torch.ones(2, 3, dtype=torch.bfloat16), torch.full((3, 2), 2).bfloat16().t()

    total, x = inputs()
    result = dyntensor.from_torch(function, inputs())(total, x)
    assert (result.dtype, result.tolist(), total.tolist()) == (x.dtype, [[3, 3]] * 3, [[3] * 3] * 2)


def test_dynamic_shapes_must_fit():
    for shapes, message in [
        ([{1: "n"}], "tensor of rank 1"),
        ([None, None], "must describe 1 values"),
        ({"y": None}, r"the arguments are \['x'\]"),
        ([{0: 1.5}], "a name or a torch.export.Dim"),
    ]:
        with pytest.raises(ValueError, match=message):
            dyntensor.from_torch(lambda x: x, torch.ones(1), dynamic_shapes=shapes)


def test_python_computes_with_sizes():
    def function(x):
        size = x.shape[0]
        scaled = math.floor(size * (1 - 1e-9))
        return (
            x[: -(-size // 4)],
            -size % 3,
            scaled,
            size / 3,
            x * (size / 7),
            x.long() * 2**40 // 3,
        )

    compiled = dyntensor.from_torch(function, torch.arange(16.0), dynamic_shapes=[{0: "n"}])
    for size in 10, 1:
        assert_matches(compiled, function, torch.arange(float(size)))


@pytest.mark.parametrize("front", [(2,), (1, 2)])
def test_a_query_that_sees_no_key_gives_zeros(front):
    attend = nn.functional.scaled_dot_product_attention
    query, mask = torch.randn(*front, 2, 4), torch.tensor([[False, False], [False, True]])

    def function(query, mask):
        return attend(query, query, query, mask), attend(query, query, query, is_causal=True)

    assert_matches(dyntensor.from_torch(function, (query, mask)), function, query, mask)


def test_an_exported_program(tmp_path):
    class Sum(nn.Module):
        def forward(self, a, b):
            return {"sum": a + b}

    shapes = [{0: torch.export.Dim("n", max=8)}] * 2
    program = torch.export.export(Sum(), (torch.ones(3), torch.ones(3)), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "sum.pt2")
    for source in program, tmp_path / "sum.pt2":
        model = dyntensor.compile(source)
        assert model.run({"a": [1, 2], "b": [3, 4]})["sum"].tolist() == [4, 6]
    with pytest.raises(dyntensor.RunError, match="axis 0 of 'a' <= 8"):
        model.run({"a": [1] * 9, "b": [1] * 9})
    with pytest.raises(dyntensor.RunError, match="axis 0 of 'b' == axis 0 of 'a'"):
        model.run({"a": [1, 2], "b": [1]})


def test_importing_dyntensor_does_not_import_torch():
    code = "import sys, dyntensor; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_examples_of_the_manual(tmp_path):
    page = (Path(__file__).parents[2] / "docs/pytorch.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    assert blocks
    (tmp_path / "manual.py").write_text("".join(blocks))
    runpy.run_path(str(tmp_path / "manual.py"))
