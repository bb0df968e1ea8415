"""Grows an ONNX graph node by node, running each node on ONNX Runtime as it is added.

Every value holds its array for each set of inputs. So the makers of nodes need no shape rules:
a node that ONNX Runtime refuses for some set is simply taken back.
"""

from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

OPSETS = {"": 21, "com.microsoft": 1}
MAX_ELEMENTS = 300_000
MAX_RANK = 6
# Bounding the floats bounds how much a later node can amplify a rounding error.
MAX_FLOAT = 256
# Sums of multiples of 1 / GRID up to MAX_FLOAT do not round, in whatever order.
GRID = 256

onnxruntime.set_default_logger_severity(4)


class UnfitError(Exception):
    """The node that is being added does not suit its operands."""


def require(condition):
    if not condition:
        raise UnfitError


@dataclass
class Value:
    name: str
    arrays: list[np.ndarray]
    # Whether every correct engine computes the very same numbers.
    exact: bool

    @property
    def dtype(self):
        return self.arrays[0].dtype

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shapes(self):
        return [array.shape for array in self.arrays]

    def sizes(self, axis):
        return [shape[axis] for shape in self.shapes]

    def fixed_size(self, axis):
        require(-self.rank <= axis < self.rank and len(set(self.sizes(axis))) == 1)
        return self.sizes(axis)[0]

    def declare(self, shape=None):
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        return helper.make_tensor_value_info(self.name, element, shape or [None] * self.rank)


def make_model(graph):
    opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets)


def used_names(nodes):
    """Yields the inputs of nodes, those in subgraphs included."""
    for node in nodes:
        yield from node.input
        for attribute in node.attribute:
            yield from used_names(attribute.g.node)


def evaluate(node, operands, num_sets):
    """Returns, for each output of the node, its array in each set."""
    inputs = [operand.declare() for operand in operands]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    model = make_model(helper.make_graph([node], "node", inputs, outputs))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        runs = [
            session.run(None, {operand.name: operand.arrays[index] for operand in operands})
            for index in range(num_sets)
        ]
    except Exception as error:  # ONNX Runtime's errors have no common base of their own.
        raise UnfitError from error
    return [list(arrays) for arrays in zip(*runs, strict=True)]


class Graph:
    def __init__(self, seed, num_sets):
        self.random = np.random.default_rng(seed)
        self.num_sets = num_sets
        self.nodes, self.inputs, self.constants = [], [], []
        # The values that later nodes may take as their main operands.
        self.pool = []
        self.values = {}

    def chance(self, probability):
        return self.random.random() < probability

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def axis(self, value):
        require(value.rank > 0)
        return self.between(-value.rank, value.rank - 1)

    def data(self, shape, dtype):
        """Returns numbers of few bits, with many ties."""
        require(np.prod(shape) <= MAX_ELEMENTS)
        numbers = np.asarray(self.random.integers(-16, 17, shape))
        kind = np.dtype(dtype).kind
        return np.asarray({"f": numbers / 8, "b": numbers > 0}.get(kind, numbers)).astype(dtype)

    def define(self, arrays, exact=True):
        value = Value(f"v{len(self.values)}", arrays, exact)
        self.values[value.name] = value
        return value

    def input(self, arrays, static=0.8):
        """A size that all sets share is declared with probability `static`."""
        value = self.define(arrays)
        shape = [
            sizes[0] if len(set(sizes)) == 1 and self.chance(static) else None
            for sizes in zip(*value.shapes, strict=True)
        ]
        self.inputs.append(value.declare(shape))
        return value

    def constant(self, array, dtype=np.int64):
        array = np.asarray(array, getattr(array, "dtype", dtype))
        value = self.define([array] * self.num_sets)
        self.constants.append(numpy_helper.from_array(array, value.name))
        return value

    def weights(self, shape, dtype, fan_in=1):
        numbers = self.random.standard_normal(shape) / np.sqrt(max(fan_in, 1))
        weights = self.constant(np.asarray(numbers, dtype))
        weights.exact = False
        return weights

    def numbers(self, make):
        """Returns the integers that `make` draws, as a constant or afresh for each set."""
        if self.chance(0.75):
            return self.constant(make())
        return self.input([np.array(make(), np.int64) for _ in range(self.num_sets)], static=1)

    def apply(self, op, *operands, exact=True, outputs=1, limit=MAX_FLOAT, **attributes):
        """Adds a node. `exact` says that it rounds nothing on numbers of few bits."""
        results = [self.define([]) for _ in range(outputs)]
        names = [operand.name if operand else "" for operand in operands]
        node = helper.make_node(op, names, [result.name for result in results], **attributes)
        inner = {name for attribute in node.attribute for name in defined_names(attribute.g)}
        used = [self.values[name] for name in sorted(set(used_names([node])) - inner - {""})]
        for result, arrays in zip(results, evaluate(node, used, self.num_sets), strict=True):
            result.arrays = arrays
            require(all(a.ndim == result.rank <= MAX_RANK for a in arrays))
            require(all(a.size <= MAX_ELEMENTS for a in arrays))
            if result.dtype.kind == "f":
                require(all((abs(a) <= limit).all() for a in arrays))
                result.exact = exact and all(operand.exact for operand in used)
                result.exact &= all((a.astype(np.float64) * GRID % 1 == 0).all() for a in arrays)
                # Engines are free to keep more precision than that of float16.
                require(result.dtype != np.float16 or result.exact)
        self.nodes.append(node)
        return results[0] if outputs == 1 else results

    @contextmanager
    def attempt(self):
        """Takes back what the block added if it turns out unfit."""
        lists = (self.nodes, self.inputs, self.constants, self.pool)
        lengths = [len(items) for items in lists]
        try:
            yield
        except UnfitError:
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]

    def subgraph(self, inputs, build):
        """Returns a graph of the nodes that `build` adds, and the values that it returns."""
        start = len(self.nodes)
        outputs = [self.apply("Identity", value) for value in build()]
        nodes = self.nodes[start:]
        del self.nodes[start:]
        declared = [[value.declare() for value in values] for values in (inputs, outputs)]
        return helper.make_graph(nodes, "body", *declared), outputs

    def finish(self, wanted=()):
        """Returns the model, whose outputs are the unused values, the `wanted` and a few others."""
        used = set(used_names(self.nodes))
        outputs = [v for v in self.pool[1:] if v.name not in used or self.chance(0.1)]
        outputs = outputs or self.pool[-1:]
        outputs += [self.values[name] for name in wanted if all(v.name != name for v in outputs)]
        declared = [value.declare() for value in outputs]
        graph = helper.make_graph(self.nodes, "main", self.inputs, declared, self.constants)
        return make_model(graph), outputs


def defined_names(graph):
    yield from (value.name for value in graph.input)
    for node in graph.node:
        yield from node.output
        for attribute in node.attribute:
            yield from defined_names(attribute.g)
