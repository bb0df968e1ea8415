"""Fourier transforms, windows, mel filters and n-gram counts."""

import dyntensor
import numpy as np
from fanout import assert_fails, fan_out, integers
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
