"""`torch.compile(backend="dyntensor")` gives what PyTorch gives."""

import copy

import dyntensor
import pytest

torch = pytest.importorskip("torch", reason="needs `pip install -r requirements-torch.txt`")

from dyntensor.torch.backend import FallbackWarning  # noqa: E402 - it imports torch.
from torch import nn  # noqa: E402
from torch_support import assert_matches  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::dyntensor.torch.backend.FallbackWarning")


@pytest.fixture(autouse=True)
def models(monkeypatch):
    """Lists the models that are compiled."""
    torch._dynamo.reset()
    torch.manual_seed(0)
    made, original = [], dyntensor.compiler.build
    monkeypatch.setattr(
        dyntensor.compiler, "build", lambda *args: made.append(original(*args)) or made[-1]
    )
    with torch.no_grad():
        yield made


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Sequential(nn.Linear(6, 4), nn.BatchNorm1d(4))

    def forward(self, x, offset):
        return self.linear(x.view(x.shape[0], -1)).softmax(-1) * 0.5 + offset


def test_weights_are_packed_until_they_change(models):
    module = Classifier().eval()
    compiled = torch.compile(module, backend="dyntensor", dynamic=True, mode="max-autotune")
    for batch, offset in [(5, 2), (9, 3)]:
        assert_matches(compiled, module, torch.randn(batch, 2, 3), offset)
    for _ in range(2):
        module.linear[0].weight.data[1, 2] += 1
        assert_matches(compiled, module, torch.randn(5, 2, 3), 2)
    assert [len(model.inputs) for model in models] == [2, 3]


def test_weights_in_memory_that_pytorch_does_not_own():
    module = nn.Linear(4, 4)
    module.weight.data = torch.from_numpy(module.weight.numpy().copy())
    compiled, x = torch.compile(module, backend="dyntensor"), torch.randn(4)
    assert_matches(compiled, module, x)
    module.weight.data.mul_(1.3)
    assert_matches(compiled, module, x)


def test_running_statistics_are_updated():
    eager, x = nn.BatchNorm1d(2), torch.randn(4, 2)
    module = copy.deepcopy(eager)
    assert_matches(torch.compile(module, backend="dyntensor"), eager, x)
    torch.testing.assert_close(module.state_dict(), eager.state_dict())


def test_views_survive_a_graph_break():
    def function(x):
        y = x.t() * 2
        row = y[0]
        torch._dynamo.graph_break()
        row.add_(100)
        return x + 1, row

    assert_matches(torch.compile(function, backend="dyntensor"), function, torch.randn(2, 3))


def test_pytorch_runs_what_we_lack_and_raises_its_own_errors(models):
    def function(x):
        torch._assert_async((x > 0).all(), "not positive")
        _, values, _ = torch.linalg.svd(x @ x.T)
        return values.exp()

    compiled, x = torch.compile(function, backend="dyntensor"), torch.rand(3, 3)
    with pytest.warns(FallbackWarning, match="aten._linalg_svd"):
        assert_matches(compiled, function, x)
    assert_matches(compiled, function, x)
    assert len(models) == 2
    with pytest.raises(RuntimeError, match="not positive"):
        compiled(-x)
