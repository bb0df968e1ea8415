"""Fourier transforms, windows, mel filters and n-gram counts."""

import itertools

import dyntensor
import numpy as np
import pytest
from fanout import assert_fails, declare, fan_out, integers
from support import assert_matches_onnxruntime, assert_same, random


def as_parts(z):
    return np.float32(np.stack([z.real, z.imag], -1))


def test_dft_with_axis_length_and_parts_at_run_time():
    nodes = [
        "DFT(x, n, axis)",
        "DFT<inverse = 1>(x, n, axis)",
        "DFT<onesided = 1>(x, n, axis)",
        "DFT<inverse = 1, onesided = 1>(x, n, axis)",
    ]
    model = dyntensor.compile(fan_out("float[?, ?, ?] x, int64 n, int64 axis", nodes))
    for shape, n, axis in [((2, 8, 1), 8, 1), ((5, 3, 2), 9, 0), ((1, 700, 2), 512, -2)]:
        x = random(*shape)
        z, along = x @ np.array([1, 1j])[: shape[2]], axis % 3
        spectrum = np.fft.fft(z, n, along)
        want = [
            as_parts(spectrum),
            as_parts(np.fft.ifft(z, n, along)),
            as_parts(spectrum.take(range(n // 2 + 1), along)),
            np.float32(np.fft.irfft(z, n, along))[..., None],
        ]
        got = model.run({"x": x, "n": np.int64(n), "axis": np.int64(axis)})
        assert_same(list(got.values()), want, atol=1e-4)
    assert_fails(model, "length of 0", x=random(1, 4, 1), n=0, axis=1)
    assert_fails(model, "1 or 2 parts", x=random(1, 4, 3), n=4, axis=1)
    assert_fails(model, "the last axis", x=random(1, 4, 2), n=4, axis=2)


TRANSFORMS = [
    "DFT(x, n)",
    "DFT<inverse = 1>(x, n)",
    "DFT<onesided = 1>(x, n)",
    "DFT<inverse = 1, onesided = 1>(x, n)",
]


@pytest.fixture(scope="module", params=[np.float32, np.float64])
def transforms(request):
    inputs = declare("x", request.param, 3) + ", int64 n"
    return dyntensor.compile(fan_out(inputs, TRANSFORMS), threads=2), request.param


def assert_transforms(transforms, shape, n):
    model, dtype = transforms
    x = random(*shape, dtype=dtype)
    z = x @ np.array([1, 1j])[: shape[2]]
    spectrum = np.fft.fft(z, n)
    wanted = [spectrum, np.fft.ifft(z, n), spectrum[:, : n // 2 + 1], np.fft.irfft(z, n)]
    for got, want in zip(model.run({"x": x, "n": n}).values(), wanted, strict=True):
        assert got.shape == (*want.shape, 1 + np.iscomplexobj(want))
        error = np.linalg.norm(got @ np.array([1, 1j])[: got.shape[2]] - want)
        assert error <= 8 * np.finfo(dtype).eps * np.linalg.norm(want), (shape, n)


@pytest.mark.parametrize("parts", [1, 2])
def test_dft_is_accurate_at_every_length(transforms, parts):
    for n in [*range(1, 65), 210, 400, 401, 1024, 2 * 1009, 7**4]:
        # Four rows fill a vector, and the fifth goes alone.
        assert_transforms(transforms, (5, n, parts), n)
    for n in 1 << 17, 100_003:
        assert_transforms(transforms, (1, n, parts), n)


@pytest.mark.parametrize("parts", [1, 2])
def test_dft_cuts_and_pads(transforms, parts):
    for samples, n in itertools.product([1, 2, 7, 30], [1, 2, 12, 13]):
        assert_transforms(transforms, (6, samples, parts), n)
    assert_transforms(transforms, (0, 4, parts), 4)
    model, dtype = transforms
    for got in model.run({"x": np.zeros((2, 0, parts), dtype), "n": 6}).values():
        assert got.size > 0
        assert not got.any()


def test_a_row_of_a_dft_depends_on_no_other(transforms):
    model, dtype = transforms
    x = random(203, 400, 1, dtype=dtype)
    x[100] = np.nan
    together = model.run({"x": x, "n": 400})
    for row in 0, 101, 202:
        for name, alone in model.run({"x": x[row : row + 1], "n": 400}).items():
            np.testing.assert_array_equal(together[name][row], alone[0])


@pytest.mark.parametrize(("rows", "n"), [(1, 4_000_037), (2000, 4001)])
def test_a_timeout_stops_a_dft(transforms, rows, n):
    model, dtype = transforms
    with pytest.raises(dyntensor.RunError, match=r"DFT.*timed out"):
        model.run({"x": np.ones((rows, 1, 1), dtype), "n": n}, timeout=0.005)


def test_stft():
    nodes = ["STFT(x, step, window)", 'STFT<onesided = 0>(x, step, "", n)']
    model = fan_out("float[?, ?, 1] x, int64 step, float[?] window, int64 n", nodes)
    input_sets = [
        {"x": random(2, total, 1), "step": np.array(step), "window": random(n), "n": np.array(n)}
        for total, step, n in [(50, 7, 16), (9, 1, 9)]
    ]
    compiled = assert_matches_onnxruntime(model, input_sets, atol=1e-4)
    assert_fails(compiled, "at a step of 0", **input_sets[0] | {"step": 0})


def test_windows_and_mel_filters():
    nodes = [
        f"{kind}Window<periodic = {periodic}>(n)"
        for kind in ("Blackman", "Hamming", "Hann")
        for periodic in (0, 1)
    ]
    nodes.append("MelWeightMatrix(bands, n, rate, low, high)")
    weights = {"rate": np.int64(16000), "low": np.float32(30), "high": np.float32(7600)}
    model = fan_out("int64 n, int64 bands", nodes, **weights)
    sizes = [(16, 8), (400, 80), (33, 1)]
    input_sets = [{"n": np.array(n), "bands": np.array(bands)} for n, bands in sizes]
    assert_fails(assert_matches_onnxruntime(model, input_sets), "cannot be -1", n=-1, bands=2)


def test_ngram_counts():
    nodes = [
        f"""TfIdfVectorizer<mode = "{mode}", min_gram_length = {least}, max_gram_length = 3,
            max_skip_count = {skips}, pool_int64s = [1, 2, 0, 1, 2, 2, 1, 0, 2],
            ngram_counts = [0, 2, 6], ngram_indexes = [4, 0, 1, 3, 2],
            weights = [0.5, 1.5, 2.0, 3.0, 4.0]>(x)"""
        for mode, least, skips in [("TF", 1, 0), ("IDF", 2, 1), ("TFIDF", 1, 50)]
    ]
    input_sets = [{"x": integers(0, 3, *shape)} for shape in [(1, 1), (3, 14)]]
    assert_matches_onnxruntime(fan_out("int64[?, ?] x", nodes), input_sets)
