"""ONNX Runtime's fused activations, products and norms give what they give there."""

import numpy as np
from fanout import assert_fails, assert_refused, fan_out_microsoft, integers
from support import assert_matches_onnxruntime, random


def test_gelus():
    nodes = [
        "ms.Gelu(x)",
        "ms.FastGelu(x)",
        "ms.FastGelu(x, b)",
        "ms.BiasGelu(x, b)",
        "ms.QuickGelu(x)",
        "ms.QuickGelu<alpha = 1.0>(x)",
    ]
    model = fan_out_microsoft("float[?, 5] x", nodes, b=random(5))
    assert_matches_onnxruntime(model, [{"x": 3 * random(n, 5)} for n in (0, 1, 9)])


def test_fused_convolutions():
    activations = [
        '"Relu"',
        '"Tanh"',
        '"Sigmoid"',
        '"LeakyRelu", activation_params = [0.3]',
        '"Clip", activation_params = [-0.5, 2.0]',
        '"HardSigmoid", activation_params = [0.1, 0.4]',
    ]
    nodes = [f"ms.FusedConv<pads = [1, 1], activation = {name}>(x, w, b)" for name in activations]
    nodes.append('ms.FusedConv<pads = [1, 1], activation = "Relu">(x, w, "", x)')
    model = fan_out_microsoft("float[?, 4, ?] x", nodes, w=random(4, 4, 3), b=random(4))
    assert_matches_onnxruntime(model, [{"x": random(2, 4, n)} for n in (1, 9)])


def test_fused_products():
    activations = [
        '"Relu"',
        '"Softplus"',
        '"LeakyRelu", activation_alpha = 0.3',
        '"Elu", activation_alpha = 0.7',
        '"Selu", activation_alpha = 1.5, activation_gamma = 1.2',
        '"HardSigmoid", activation_alpha = 0.1, activation_beta = 0.4',
    ]
    nodes = [
        f"ms.FusedGemm<transB = 1, beta = 0.5, activation = {name}>(x, w, b)"
        for name in activations
    ]
    nodes += [
        "ms.FusedMatMul<alpha = 0.5, transB = 1>(x, w)",
        "ms.FusedMatMul<transA = 1>(z, z)",
        "ms.FusedMatMul<transBatchA = 1, transBatchB = 1, transA = 1>(z, z)",
        "ms.FusedMatMul<transBatchA = 1, transBatchB = 1, transB = 1>(z, z)",
        "ms.TransposeMatMul<transB = 1>(z, z)",
    ]
    model = fan_out_microsoft(
        "float[?, 5] x, float[?, ?, ?, ?] z", nodes, w=random(3, 5), b=random(3)
    )
    assert_matches_onnxruntime(
        model, [{"x": random(n, 5), "z": random(n, 2, 3, 4)} for n in (1, 6)]
    )


def test_skip_and_simplified_norms():
    nodes = [
        "ms.SkipLayerNormalization(x, skip, gamma)",
        "ms.SkipLayerNormalization<epsilon = 0.1>(x, skip, gamma, beta, bias)",
        "ms.SkipSimplifiedLayerNormalization<epsilon = 0.1>(x, skip, gamma, bias)",
        "a, mean, inverse, sum = ms.SkipLayerNormalization(x, skip, gamma, beta, bias)",
        "b, zeros, inverse_rms, total = ms.SkipSimplifiedLayerNormalization(x, skip, gamma)",
        "SimplifiedLayerNormalization(x, gamma)",
        "c, factor = SimplifiedLayerNormalization<axis = 2, epsilon = 0.1>(x, gamma)",
    ]
    weights = {name: random(8, seed=seed) for seed, name in enumerate(["gamma", "beta", "bias"])}
    model = fan_out_microsoft("float[?, ?, 8] x, float[?, ?, 8] skip", nodes, **weights)
    input_sets = [
        {"x": random(batch, steps, 8), "skip": random(skipped, steps, 8, seed=1)}
        for batch, skipped, steps in [(1, 1, 1), (3, 3, 5), (3, 1, 5)]
    ]
    assert_matches_onnxruntime(model, input_sets)


def test_embedding_norms():
    nodes = [
        "a, lengths, sum = ms.EmbedLayerNormalization(ids, mask, words, places, kinds, g, b, mask)",
        """c, zeros = ms.EmbedLayerNormalization<epsilon = 0.1>
            (ids, "", words, places, "", g, b, "", ids)""",
    ]
    weights = {
        "words": random(6, 8),
        "places": random(7, 8),
        "kinds": random(2, 8),
        "g": random(8),
        "b": random(8, seed=1),
    }
    model = fan_out_microsoft("int32[?, ?] ids, int32[?, ?] mask", nodes, **weights)
    input_sets = [
        {
            "ids": integers(0, 6, *shape, dtype=np.int32),
            "mask": integers(0, 2, *shape, dtype=np.int32),
        }
        for shape in [(1, 1), (3, 7)]
    ]
    compiled = assert_matches_onnxruntime(model, input_sets)
    assert_fails(compiled, "an id is negative", **input_sets[0] | {"ids": np.int32([[-1]])})
    assert_fails(compiled, "out of range", **input_sets[0] | {"ids": np.int32([[6]])})


def test_what_cannot_be_honoured_is_named():
    for node, message in [
        ('ms.FusedGemm<activation = "Swoosh">(x, x)', "FusedGemm 'y0': the activation 'Swoosh'"),
        ("ms.Gelu<approximate = 1>(x)", "the attribute 'approximate' does not exist"),
        ("ms.BiasGelu(x)", "must have 2 inputs"),
    ]:
        assert_refused(fan_out_microsoft("float[?, ?] x", [node]), message)
