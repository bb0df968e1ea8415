"""ONNX Runtime's attention ops give what they give there."""

import numpy as np
import pytest
from fanout import assert_fails, assert_refused, fan_out_microsoft, integers
from support import assert_matches_onnxruntime, random

ANGLES = np.outer(np.arange(20), 0.7 ** np.arange(8)).astype(np.float32)
TABLES = {
    "cos": np.cos(ANGLES),
    "sin": np.sin(ANGLES),
    "cos4": np.cos(ANGLES[:, :4]),
    "sin4": np.sin(ANGLES[:, :4]),
}


def mask(*shape):
    return integers(0, 2, *shape, dtype=np.int32)


def test_attention():
    nodes = [
        "ms.Attention<num_heads = 2>(x, w, b)",
        "ms.Attention<num_heads = 2, scale = 0.3>(x, w, b, ends)",
        "ms.Attention<num_heads = 2, mask_filter_value = -2.0>(x, w, b, keys)",
        'ms.Attention<num_heads = 2, qkv_hidden_sizes = [6, 6, 12]>(x, w, b, pairs, "", shift)',
        'c, present = ms.Attention<num_heads = 2, unidirectional = 1>(x, w, b, "", past)',
        "ms.QAttention<num_heads = 2>(q, codes, b, step, steps, keys, zero, zeros)",
        """d, cache = ms.QAttention<num_heads = 2, unidirectional = 1>
            (q, codes, b, step, step, "", zero, "", past)""",
    ]
    inputs = """float[?, ?, 8] x, uint8[?, ?, 8] q, int32[?] ends, int32[?, ?] keys,
        int32[?, ?, ?] pairs, float[?, ?, ?, ?] shift, float[2, ?, 2, ?, 4] past"""
    weights = {
        "w": random(8, 24) / 2,
        "b": random(24),
        "codes": integers(-60, 60, 8, 24, dtype=np.int8),
        "step": np.float32(0.01),
        "steps": np.linspace(0.01, 0.02, 24, dtype=np.float32),
        "zero": np.uint8(100),
        "zeros": integers(-3, 3, 24, dtype=np.int8),
    }
    input_sets = [
        {
            "x": random(batch, steps, 8),
            "q": integers(0, 256, batch, steps, 8, dtype=np.uint8),
            "ends": np.int32(ends),
            "keys": mask(batch, steps) | (np.arange(steps) == 0),
            "pairs": mask(batch, steps, steps) | np.eye(steps, dtype=np.int32),
            "shift": random(1, 2, steps, steps),
            "past": random(2, batch, 2, held, 4),
        }
        for batch, steps, held, ends in [(1, 1, 3, [1]), (2, 5, 0, [5, 2]), (2, 4, 2, [4, 3, 2, 1])]
    ]
    compiled = assert_matches_onnxruntime(
        fan_out_microsoft(inputs, nodes, **weights), input_sets, atol=1e-4
    )
    assert_fails(
        compiled,
        "3 positions does not fit a batch of 2",
        **input_sets[1] | {"ends": np.int32([1, 1, 1])},
    )


def test_multi_head_attention():
    nodes = [
        "ms.MultiHeadAttention<num_heads = 2>(q, k, v)",
        "ms.MultiHeadAttention<num_heads = 2, scale = 0.3>(q, k, v, b, keys, shift)",
        "ms.MultiHeadAttention<num_heads = 2>(q, held, held, b)",
        """a, keys_now, values_now = ms.MultiHeadAttention<num_heads = 2, unidirectional = 1>
            (q, q, q, b, "", "", held, held)""",
    ]
    inputs = """float[?, ?, 8] q, float[?, ?, 8] k, float[?, ?, 8] v, int32[?, ?] keys,
        float[?, ?, ?, ?] shift, float[?, 2, ?, 4] held"""
    input_sets = [
        {
            "q": random(batch, steps, 8),
            "k": random(batch, count, 8, seed=1),
            "v": random(batch, count, 8, seed=2),
            "keys": mask(batch, count) | (np.arange(count) == 0),
            "shift": random(batch, 1, steps, count),
            "held": random(batch, 2, count, 4),
        }
        for batch, steps, count in [(1, 1, 1), (2, 1, 6), (2, 3, 5)]
    ]
    assert_matches_onnxruntime(fan_out_microsoft(inputs, nodes, b=random(24)), input_sets)


def test_rotary_embedding():
    nodes = [
        "ms.RotaryEmbedding(x, ids, cos, sin)",
        "ms.RotaryEmbedding<interleaved = 1>(x, first, cos, sin)",
        "ms.RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 8>(x, ids, cos4, sin4)",
        "ms.RotaryEmbedding(heads, ids, cos, sin)",
    ]
    inputs = "float[?, ?, 32] x, float[?, 3, ?, 16] heads, int64[?, ?] ids, int64[1] first"
    input_sets = [
        {
            "x": random(*shape, 32),
            "heads": random(shape[0], 3, shape[1], 16),
            "ids": integers(0, 20, *shape),
            "first": np.int64([3]),
        }
        for shape in [(1, 1), (2, 5)]
    ]
    compiled = assert_matches_onnxruntime(fan_out_microsoft(inputs, nodes, **TABLES), input_sets)
    assert_fails(compiled, "out of range", **input_sets[1] | {"first": [18]})
    assert_fails(compiled, "a position is negative", **input_sets[1] | {"first": [-1]})


GROUPED_INPUTS = """float[?, ?, 64] q, float[?, ?, 32] k, float[?, ?, 32] v, float[?, ?, 128] qkv,
    float[?, 2, ?, 16] pk, float[?, 2, ?, 16] pv, int32[?] last, int32 total,
    int64[?, ?] ids, float[?, ?, ?, ?] shift"""


def grouped(attributes="", sources="q, k, v", rest=""):
    return f"""y, keys, values = ms.GroupQueryAttention
        <num_heads = 4, kv_num_heads = 2 {attributes}>({sources}, pk, pv, last, total {rest})"""


def grouped_inputs(steps, held, lengths):
    batch, total = len(lengths), max(lengths)
    widths = {"q": 64, "k": 32, "v": 32, "qkv": 128}
    return {
        name: random(batch, steps, width, seed=ord(name[0])) for name, width in widths.items()
    } | {
        "pk": random(batch, 2, held, 16),
        "pv": random(batch, 2, held, 16, seed=1),
        "last": np.int32(lengths) - 1,
        "total": np.array(total, np.int32),
        "ids": integers(0, 20, batch, steps),
        "shift": random(1, 4, steps, total),
    }


@pytest.mark.parametrize(
    "node",
    [
        grouped(),
        grouped(", do_rotary = 1, scale = 0.2, softcap = 2.0", rest=", cos, sin"),
        grouped(
            ", do_rotary = 1, rotary_interleaved = 1, local_window_size = 3",
            'qkv, "", ""',
            ", cos, sin",
        ),
        grouped(", do_rotary = 1", rest=", cos, sin, ids, shift, sinks"),
        grouped(", smooth_softmax = 1, causal = 0"),
    ],
    ids=["plain", "rotary", "packed", "extras", "bidirectional"],
)
def test_group_query_attention(node):
    model = fan_out_microsoft(GROUPED_INPUTS, [node], sinks=random(4), **TABLES)
    input_sets = [
        grouped_inputs(1, 0, [1]),
        # A first prompt, with one sequence padded.
        grouped_inputs(5, 0, [5, 3]),
        # A token, a later prompt, and a cache that is longer than any sequence.
        grouped_inputs(1, 6, [7, 4]),
        grouped_inputs(3, 4, [7]),
        grouped_inputs(1, 12, [5, 9]),
        grouped_inputs(4, 12, [4]),
    ]
    compiled = assert_matches_onnxruntime(model, input_sets)
    assert_fails(compiled, "total length of 9 does not fit", **grouped_inputs(1, 2, [9]))
    assert_fails(compiled, "seqlens_k does not fit", **input_sets[2] | {"last": np.int32([6, 7])})


def test_what_cannot_be_honoured_is_named():
    for node, message in [
        (grouped(", sliding_window_cache = 1"), "the attribute 'sliding_window_cache' is 1"),
        (grouped(', k_quant_type = "PER_TENSOR"'), "the attribute 'k_quant_type'"),
        (grouped(rest=', "", "", "", "", "", "", "", q, q'), "the input 'q_norm_weight'"),
        ("ms.MultiHeadAttention<num_heads = 2>(q)", "packed"),
        ("ms.RotaryEmbedding<scale = 2.0>(q, ids, cos, sin)", "the attribute 'scale'"),
        ("ms.Attention<num_heads = 2, do_rotary = 1>(q, cos)", "the attribute 'do_rotary'"),
    ]:
        assert_refused(fan_out_microsoft(GROUPED_INPUTS, [node], **TABLES), message)
