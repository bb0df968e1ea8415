"""What a module does besides computing values is kept, or refused by name."""

import dataclasses
import functools
import io
import pickle
import types

import dyntensor
import numpy as np
import pytest
from dyntensor import CompileError, RunError, _compiler

torch = pytest.importorskip("torch", reason="needs `pip install -r requirements-torch.txt`")

from torch import nn  # noqa: E402
from torch_support import assert_matches  # noqa: E402

DYNAMIC = [{0: "n"}]


def vector(*values):
    return torch.tensor(values, dtype=torch.float32)


@dataclasses.dataclass(slots=True)
class Box:
    content: torch.Tensor
    label: str = "box"


class History:
    """Grows, as an attention cache does."""

    def __init__(self, first):
        self.layers = [types.SimpleNamespace(seen=first, owner=self)]
        self.length = len(first)

    def extend(self, x):
        self.layers[0].seen = torch.cat([self.layers[0].seen, x])
        self.length += x.shape[0]


def test_tensors_in_objects_go_in_and_out():
    def step(box, history):
        history.extend(box.content)
        return Box(history.layers[0].seen * history.length, "result"), history

    example = History(vector(1, 2))
    shapes = {"history": {0: "past"}}
    compiled = dyntensor.from_torch(step, (Box(vector(3)), example), dynamic_shapes=shapes)
    assert (example.length, example.layers[0].seen.tolist()) == (2, [1, 2])

    history = History(vector(5))
    compiled(Box(vector(6)), history)
    box, returned = compiled(Box(vector(7)), history)
    assert (box.label, box.content.tolist(), history.length) == ("result", [15, 18, 21], 3)
    assert returned is history is history.layers[0].owner
    with pytest.raises(RunError, match=r"'box\.label' is 'bag', but was compiled in as 'box'"):
        compiled(Box(vector(7), "bag"), history)


def test_nothing_is_frozen_silently():
    x, table = vector(1), np.float32([2])
    compiled = dyntensor.from_torch(lambda x, table: x + torch.from_numpy(table), (x, table))
    assert compiled(x, table).tolist() == [3]
    table[0] = 5
    with pytest.raises(RunError, match=r"'table' is array\(\[5\."):
        compiled(x, table)
    with pytest.raises(CompileError, match="'add' is a partial with a tensor inside"):
        dyntensor.from_torch(lambda x, add: add(x), (x, functools.partial(torch.add, x)))
    with pytest.raises(CompileError, match=r"'output\.1' is a function with a tensor inside"):
        dyntensor.from_torch(lambda x: (x + 1, lambda: x), x)


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", vector(0))
        self.previous, self.calls = None, 0

    def forward(self, x):
        change = x if self.previous is None else x - self.previous
        self.previous, self.calls = x * 1, self.calls + 1
        return self.total.add_(x) * 1, change * self.calls


def test_state_is_kept_and_the_module_is_not_changed():
    module, eager = Accumulator(), Accumulator()
    compiled = dyntensor.from_torch(module, vector(9))
    for value in 1, 4, 2, 8:
        assert_matches(compiled, eager, vector(value))
    assert (module.total.item(), module.previous, module.calls) == (0, None, 0)
    assert (compiled.state["total"].item(), compiled.state["calls"]) == (15, 4)
    assert_matches(pickle.loads(pickle.dumps(compiled)), eager, vector(3))


def test_state_in_a_closure_is_kept():
    total = vector(0)

    def add(x):
        nonlocal total
        total = total + x
        return total

    compiled = dyntensor.from_torch(add, vector(9))
    assert [compiled(vector(2)).item() for _ in range(3)] == [2, 4, 6]
    assert total.item() == 0


def test_a_later_version_has_the_first_weights():
    weight = vector(3)
    compiled = dyntensor.from_torch(
        lambda x: x * weight if x.shape[0] > 1 else x + weight, vector(1, 1), dynamic_shapes=DYNAMIC
    )
    copy = pickle.loads(pickle.dumps(compiled))
    weight.zero_()
    assert compiled(vector(1)).tolist() == [4]
    with pytest.raises(RunError, match="make such a call before pickling"):
        copy(vector(1))


def test_assertions_raise_also_in_the_library():
    def function(x):
        torch._assert_async((x > 0).all(), "not positive")
        return x * 2

    compiled = dyntensor.from_torch(function, vector(1))
    assert compiled(vector(2)).tolist() == [4]
    with pytest.raises(RunError, match=r"^assertion failed at test_\w+\.py:\d+: not positive$"):
        compiled(vector(-1))
    with pytest.raises(RunError, match="not positive"):
        compiled.model.run({"x": [-1]})


def test_views_and_strides():
    def function(x, y):
        x.mul_(2)
        z = y.t() + 1
        return x[1:], z, z[x.shape[0] - 2], *(y * 3).flatten().unfold(0, 4, 2), y

    def inputs(size):
        return torch.arange(float(size)), torch.arange(6.0).reshape(2, 3)

    compiled = dyntensor.from_torch(function, inputs(4), dynamic_shapes=[{0: "n"}, None])
    outcomes = []
    for call in compiled, function:
        arguments = inputs(3)
        results = call(*arguments)
        assert results[-1] is arguments[1]
        for index, result in enumerate(results):
            result.add_(10**index)
        outcomes.append([(t.tolist(), t.stride()) for t in (*arguments, *results)])
    assert outcomes[0] == outcomes[1]
    y = inputs(3)[1]
    with pytest.raises(RunError, match="writes to 'x', which shares its memory with 'y'"):
        compiled(y[0], y)


def test_what_depends_on_the_strides_of_an_argument():
    def function(x):
        x.contiguous().data.add_(1)
        return x.as_strided((2, 2), (1, 2)) * 1

    def transposed():
        return torch.arange(6.0).reshape(3, 2).t()

    compiled = dyntensor.from_torch(function, transposed())
    for make in transposed, lambda: transposed().contiguous():
        ours, theirs = make(), make()
        torch.testing.assert_close((compiled(ours), ours), (function(theirs), theirs))


@pytest.mark.parametrize("example", [0, 1])
def test_gaps_in_an_argument_decide_whether_a_step_copies_it(example):
    def function(x):
        x.contiguous().add_(1)
        x.reshape(-1).mul_(2)
        return x + 1, x[1]

    def make(case):
        base = torch.arange(24.0).reshape(4, 6)
        return base, (base.view(8, 3)[:4], base[:, :3], base[:, ::2])[case]

    compiled = dyntensor.from_torch(function, make(example)[1])
    for case in range(3):
        outcomes = []
        for call in compiled, function:
            base, x = make(case)
            result, row = call(x)
            row.neg_()
            outcomes.append((result, base))
        torch.testing.assert_close(*outcomes)


def test_random_numbers_are_those_of_eager_mode():
    def function(x):
        noise = torch.randn(x.shape[0], 2) + torch.rand_like(x)[:, None]
        torch.rand(3)
        return noise, nn.functional.dropout(x), torch.multinomial(x, 1), torch.normal(x, 2.0)

    torch.manual_seed(1)
    before = torch.get_rng_state()
    compiled = dyntensor.from_torch(function, torch.ones(4), dynamic_shapes=DYNAMIC)
    assert torch.equal(torch.get_rng_state(), before)
    x = torch.arange(1.0, 30.0)
    got = compiled(x)
    torch.manual_seed(1)
    torch.testing.assert_close(got, function(x))


def test_refusals_are_short_and_show_the_line(capfd):
    def unsupported(x):
        return torch.linalg.svdvals(x)

    def undecided(x):
        return x if x.numpy().sum() > 0 else -x

    for function, problem, line in [
        (unsupported, "aten._linalg_svd.default is not supported", "torch.linalg.svdvals(x)"),
        (undecided, "cannot trace the module", "x.numpy().sum() > 0 else -x"),
    ]:
        with pytest.raises(CompileError, match=problem) as caught:
            dyntensor.from_torch(function, torch.eye(2))
        _, where, _ = str(caught.value).splitlines()
        assert __file__ in where
        assert where.endswith(line)
    assert capfd.readouterr() == ("", "")


def test_names_saving_and_the_cache(monkeypatch):
    linear = nn.Linear(2, 2)

    def build():
        return dyntensor.from_torch(
            lambda x, bias: {"scores": linear(x) + bias, "size": x.shape[0]},
            (torch.ones(3, 2), torch.ones(2)),
            dynamic_shapes=[{0: "batch"}, None],
            input_names=["features"],
            output_names=["logits"],
        )

    compiled, file = build(), io.BytesIO()
    values = [*compiled.model.inputs, *compiled.model.outputs]
    assert [value.name for value in values] == ["features", "bias", "logits", "size"]
    assert values[0].axis_names == ("batch", "")
    torch.save(nn.ModuleList([compiled]), file)
    (loaded,) = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert_matches(loaded, compiled, torch.ones(5, 2), torch.ones(2))

    monkeypatch.setattr(_compiler, "compile", lambda *_: pytest.fail("compiled again"))
    build()
    linear.bias.data.zero_()
    with pytest.raises(pytest.fail.Exception):
        build()
