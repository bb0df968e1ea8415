"""Attention and rotary embeddings, with every size unknown."""

import dyntensor
import numpy as np
from fanout import assert_fails, fan_out, integers
from support import assert_matches_onnxruntime, assert_same, random
from test_composed_ops import assert_matches_reference

HEADS = "float[?, ?, ?, ?]"


def test_grouped_heads_with_a_cache():
    nodes = [
        "y, keys, values, masked = Attention<is_causal = 1, qk_matmul_output_mode = 1>"
        "(q, k, v, mask, pk, pv)",
        "z, k2, v2, weights = Attention<scale = 0.3, softcap = 2.0, qk_matmul_output_mode = 3>"
        "(q, k, v, mask, pk, pv)",
    ]
    declared = ", ".join(f"{HEADS} {name}" for name in ["q", "k", "v", "pk", "pv"])
    model = fan_out(f"{declared}, float[?, ?] mask", nodes, opset=23)
    input_sets = [
        {
            "q": random(2, heads, length, 8),
            "k": random(2, shared, length, 8, seed=1),
            "v": random(2, shared, length, 5),
            "pk": random(2, shared, past, 8, seed=2),
            "pv": random(2, shared, past, 5, seed=1),
            "mask": random(length, past + length),
        }
        for heads, shared, length, past in [(6, 2, 4, 3), (3, 3, 1, 9), (2, 1, 5, 0)]
    ]
    assert_matches_reference(model, input_sets)


def test_packed_heads_with_a_short_mask_and_padded_keys():
    node = 'Attention<q_num_heads = 2, kv_num_heads = 2>(x, x, x, mask, "", "", lengths)'
    model = fan_out("float[?, ?, ?] x, bool[?, ?] mask, int64[?] lengths", [node], opset=24)
    mask = np.tri(5, 4, 1, dtype=bool)
    inputs = {"x": random(1, 5, 6), "mask": mask, "lengths": np.int64([3])}
    assert_matches_reference(model, [inputs])
    assert_fails(dyntensor.compile(model), "reshape", **inputs | {"x": random(1, 5, 7)})


def test_softcap_does_not_reveal_later_keys():
    node = "Attention<is_causal = 1, softcap = 1.0>(x, x, x)"
    x = random(1, 2, 4, 3)
    y = dyntensor.compile(fan_out(f"{HEADS} x", [node], opset=23)).run({"x": x})["y0"]
    assert_same(y[:, :, 0], x[:, :, 0])


def test_rotary_embedding():
    nodes = [
        "RotaryEmbedding(x, cos, sin, ids)",
        "RotaryEmbedding<interleaved = 1, num_heads = 3>(packed, cos, sin, ids)",
        "RotaryEmbedding<rotary_embedding_dim = 8>(wide, cos, sin, ids)",
    ]
    declared = f"{HEADS} x, float[?, ?, ?] packed, {HEADS} wide, int64[?, ?] ids"
    model = fan_out(declared, nodes, opset=23, cos=random(9, 4), sin=random(9, 4, seed=1))
    input_sets = [
        {
            "x": random(batch, 3, length, 8),
            "packed": random(batch, length, 24),
            "wide": random(batch, 2, length, 11),
            "ids": integers(0, 9, batch, length),
        }
        for batch, length in [(1, 1), (2, 5)]
    ]
    compiled = assert_matches_onnxruntime(model, input_sets)
    assert_fails(compiled, "cannot rotate 6 of 6", **input_sets[0] | {"x": random(1, 3, 1, 6)})
