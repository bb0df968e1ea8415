"""The importers of PyTorch's ops give what PyTorch gives, at sizes other than the example's.

Tracing costs more for each program than for each op, so a family of ops is one program.
"""

import pickle

import dyntensor
import pytest
from dyntensor import CompileError, RunError

torch = pytest.importorskip("torch", reason="needs `pip install -r requirements-torch.txt`")

from torch import nn  # noqa: E402
from torch._higher_order_ops.scan import scan  # noqa: E402
from torch.nn import functional as fn  # noqa: E402
from torch_support import assert_matches  # noqa: E402

INF, NAN = float("inf"), float("nan")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def check(function, example, *others):
    """Takes shapes. The axes in which they differ are dynamic, and one version takes them all."""
    axes = {a: f"n{a}" for a, size in enumerate(example) if any(s[a] != size for s in others)}
    compiled = dyntensor.from_torch(function, torch.randn(example), dynamic_shapes=[axes])
    # A pickle cannot compile further versions.
    compiled = pickle.loads(pickle.dumps(compiled))
    for shape in example, *others:
        assert_matches(compiled, function, torch.randn(shape))


def test_special_values_and_promotion():
    def function(x, y):
        whole, small = y.nan_to_num(0, 9, -9).long(), x.nan_to_num(0, 9, 0).abs().to(torch.uint8)
        return (
            *(torch.atan2(x, y), torch.hypot(x, y), x.fmax(y), x.sign(), x.signbit(), x.trunc()),
            *(x // y, x % y, x.fmod(y), x.copysign(y), x.clamp(y, y + 1), x.log2().floor()),
            *(whole // -2, whole % -3, whole.div(2, rounding_mode="trunc"), whole / 2, whole**2),
            *(small < whole.to(torch.int8), whole >= 0.5, small - 1, (x > 0) + (y > 0)),
            *(
                x.half() == y.double(),
                x.half() == 0.1,
                x.view(torch.int32) >> 3,
                torch.rsub(x, y, alpha=2),
            ),
        )

    values = torch.tensor([0, -0.0, 1, -1, 0.1, 8, -2.5, INF, -INF, NAN])
    x, y = values[:, None], values
    got, want = dyntensor.from_torch(function, (x, y))(x, y), function(x, y)
    torch.testing.assert_close(got, want, equal_nan=True)


def test_views_and_writes_through_them():
    def function(x):
        y = x.clone()
        y[:, 1] = 7
        y[::2, 1:3] += x[::2, :2]
        y.diagonal(1).mul_(2)
        y[y > 1] = 0
        y[x[:, 0] > 0, -1] = 3
        return (
            *(
                y,
                x.flip(0),
                x.repeat(2, 1, 2),
                x.unfold(1, 2, 2) * 1,
                x.tril(-1),
                x.diagonal(-1) * 1,
            ),
            *(
                fn.pad(x, (1, -1, 2, 0), value=5),
                torch.stack([x, -x], 1),
                torch.cat(x.split([1, 3], 1), 1),
            ),
        )

    check(function, (5, 4), (3, 4), (9, 4))


def test_indexing_and_scatters():
    def function(x):
        i = (x[:, 0, 0] > 0).long()
        rows = x[:, 0]
        places = rows.argsort(-1) // 2
        return (
            *(x[:, i, i], x[i * 0, :, i - 1], x[x > 0], x.index_select(2, i), x[:, [1, -1]]),
            *(rows.gather(1, places), rows.scatter_add(1, places, rows), i.bincount(minlength=1)),
            *(
                rows.scatter_reduce(1, places, rows, kind, include_self=False)
                for kind in ("mean", "amax", "prod")
            ),
            *(x.masked_scatter(x > 0, x * 2), i.repeat_interleave(i + 1), x.histc(4, -1, 1)),
            *(*i.unique(return_counts=True), *i.unique_consecutive(return_inverse=True)),
        )

    check(function, (5, 2, 4), (1, 2, 4), (0, 2, 4), (9, 2, 4))


def test_reductions_and_products():
    def function(x):
        return (
            *(x.sum(), x.sum(0), x.prod(0), (x > 0).any(0), (x > 0).all(), x.cumsum(0)),
            *(x.var(1), *x.max(1), x.argmin(1, keepdim=True), *x.sort(0), x.logsumexp(1)),
            *(x.softmax(0), x @ x.T, torch.einsum("ij,ik->jk", x, x), torch.cdist(x, x + 1, 3)),
            fn.layer_norm(x, (4,), x.sum(0)),
        )

    check(function, (5, 4), (2, 4), (0, 4), (9, 4))


def test_windows_and_resampling():
    filters = torch.randn(4, 2, 3, 3)

    def function(x):
        return (
            *(
                fn.conv2d(x, filters, None, 2, 1, 1, 2),
                fn.conv_transpose2d(x, filters, None, 2, 1, 1),
            ),
            *fn.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
            *(
                fn.avg_pool2d(x[0], 3, 2, 1),
                fn.adaptive_avg_pool2d(x, (3, 2)),
                *fn.adaptive_max_pool2d(x, (2, 3), return_indices=True),
                fn.pad(x, (4, -3, 0, 1), "reflect"),
                fn.group_norm(x, 2),
            ),
            *(fn.interpolate(x, (7, 5), mode=mode) for mode in ("nearest", "nearest-exact")),
            *(fn.interpolate(x, scale_factor=1.7, mode=mode) for mode in ("nearest", "bicubic")),
            fn.interpolate(x, (1, 4), mode="bilinear"),
            fn.interpolate(x, (3, 4), mode="bilinear", antialias=True),
        )

    check(function, (1, 4, 8, 9), (1, 4, 5, 6), (1, 4, 21, 14))


def test_complex_numbers():
    def function(x):
        z = torch.view_as_complex(x.unflatten(1, (-1, 2)))
        turned = z * torch.polar(torch.ones(3), torch.arange(3.0))
        spectrum = torch.fft.rfft(x, norm="ortho")
        return (
            *(torch.view_as_real(turned), (z / (z.conj() + 2j)).sum(0), z.angle(), z.flip(1).abs()),
            *(spectrum, torch.fft.irfft(spectrum * 2), torch.fft.ifft2(z), z @ z.T),
            torch.stft(x, 4, 1, window=torch.hann_window(4), return_complex=True).real * 1,
        )

    check(function, (5, 6), (2, 6), (9, 6))


def test_attention():
    def function(x):
        attend, keys = fn.scaled_dot_product_attention, x[:, :2]
        scores = (x @ x.mT).sum(1, keepdim=True)
        return (
            attend(x, keys, keys, is_causal=True, enable_gqa=True),
            attend(x, x, x, scores, scale=0.3),
            attend(x[0], x[0], x[0], scores[0] > 3),
        )

    check(function, (2, 4, 5, 3), (2, 4, 1, 3), (2, 4, 20, 3))


def test_attention_in_windows_with_a_bias_of_five_axes():
    def function(x):
        return ((x @ x.mT + x[..., :1].mT).softmax(-1) @ x,)

    check(function, (2, 3, 2, 5, 4), (2, 3, 2, 1, 4), (2, 3, 2, 20, 4))


def test_the_log_sums_of_flash_attention():
    def function(x):
        attend = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        mask = torch.where(x[..., :1] + x[..., 1:2].mT > 1, x[..., :1], -INF)
        return *attend(x, x, x, 0.0, True), *attend(x, x, x, attn_mask=mask, scale=0.3)

    x = torch.randn(2, 4, 5, 3)
    assert_matches(dyntensor.from_torch(function, x), function, x)


def test_einsum():
    def function(x):
        return torch.einsum("bhik,bhjk->bij", x, x)

    # PyTorch's own tracing of it asks whether a size is 1, which thus takes another version.
    compiled = dyntensor.from_torch(function, torch.randn(2, 4, 5, 3), dynamic_shapes=[{2: "n"}])
    for length in 5, 20, 1:
        assert_matches(compiled, function, torch.randn(2, 4, length, 3))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.GRU(3, 4, 2, batch_first=True),
        lambda: nn.LSTM(3, 4, bias=False, proj_size=2, batch_first=True),
        lambda: nn.RNN(3, 4, nonlinearity="relu", bidirectional=True, batch_first=True),
    ],
    ids=["gru", "lstm", "rnn"],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_recurrent_layers(make):
    check(make().eval(), (2, 5, 3), (3, 5, 3))


def test_branches_and_loops():
    def function(x):
        chosen = torch.cond(x.sum() > 0, lambda x: x[1:] * 2, lambda x: x - 1, (x,))
        grown = torch.while_loop(
            lambda n, y: y.abs().sum() < 50, lambda n, y: (n + 1, y * 2), (torch.tensor(0), x * 1)
        )
        total, steps = scan(lambda sum, row: (sum + row, sum * row), torch.zeros(2), x)
        return chosen, *grown, total, steps

    check(function, (5, 2), (3, 2), (4, 2), (200, 2))


def test_ops_of_torchvision():
    ops = pytest.importorskip("torchvision.ops", reason="needs requirements-torch.txt")
    regions, filters = torch.tensor([[0, 1, 1, 6, 4.5], [0, 0, 2, 3, 3]]), torch.randn(3, 2, 1, 1)

    def function(x):
        return (
            ops.roi_align(x, regions, (2, 3), 0.5, aligned=True),
            ops.roi_pool(x, regions, 2),
            ops.deform_conv2d(x, x, filters, mask=x[:, :1]),
        )

    check(function, (1, 2, 8, 8), (1, 2, 7, 10))


def test_a_function_may_hold_an_op():
    op = torch.ops.aten._safe_softmax.default
    check(lambda x: op(x, 0), (3,), (5,))


def test_what_pytorch_rejects_at_run_time():
    table = torch.randn(3, 2)
    compiled = dyntensor.from_torch(
        lambda i: (fn.embedding(i, table), i.amax()),
        torch.tensor([0, 1]),
        dynamic_shapes=[{0: "n"}],
    )
    for indices, message in [([-1], "index is negative"), ([3], "3"), ([], "an empty axis")]:
        with pytest.raises(RunError, match=rf"at test_torch_ops\.py:\d+: .*{message}"):
            compiled(torch.tensor(indices, dtype=torch.int64))


def test_a_refusal_of_the_importer_names_the_op_and_the_line():
    def function(x):
        return torch.complex(x, x).tanh()

    with pytest.raises(CompileError) as caught:
        dyntensor.from_torch(function, torch.ones(2))
    problem, where, _ = str(caught.value).splitlines()
    assert problem == "aten.tanh.default: it is not supported on complex numbers"
    assert where.endswith("torch.complex(x, x).tanh()")
