"""Random linalg ops must give the same with and without being turned into dyn ops."""

import os

import dyntensor
import numpy as np
import pytest
from support import assert_same, random

COUNT = int(os.environ.get("DYNTENSOR_RANDOM_PROGRAMS", "2"))
OPS_PER_PROGRAM = 8


class RandomOp:
    """A `linalg.generic`. Each axis is a sum of `(loop, factor)` terms; none means index 0."""

    def __init__(self, rng):
        self.rng = rng
        self.sizes, self.kinds = [], []
        kind = rng.choice(["elementwise", "reduction", "product", "convolution", "pool"])
        self.inputs, output = getattr(self, kind)()
        self.axes = [self.shuffle(axes) for axes in [*self.inputs, output]]
        if kind == "elementwise":
            self.axes[-1] = output
        self.term = "mulf" if kind in ("product", "convolution") else None
        self.combiner = "addf" if self.term else rng.choice(["addf", "maximumf", "subf"])

    def loops(self, kind, least, most):
        """Returns the axes of some new loops."""
        axes = []
        for _ in range(self.rng.integers(least, most + 1)):
            axes.append([(len(self.sizes), 1)])
            self.sizes.append(int(self.rng.integers(1, 5)))
            self.kinds.append(kind)
        return axes

    def shuffle(self, axes):
        order = self.rng.permutation(len(axes)) if self.rng.random() < 0.4 else range(len(axes))
        return [axes[index] for index in order]

    def some(self, axes):
        return [axis if self.rng.random() < 0.7 else [] for axis in axes if self.rng.random() < 0.8]

    def windows(self):
        places = self.loops("parallel", 1, 2)
        taps = self.loops("reduction", len(places), len(places))
        slid = [
            [(loop, int(self.rng.integers(1, 3))) for loop, _ in place + tap]
            for place, tap in zip(places, taps, strict=True)
        ]
        return places, taps, slid

    def elementwise(self):
        axes = self.loops("parallel", 0, 4)
        return [self.some(axes)], axes

    def reduction(self):
        kept = self.loops("parallel", 0, 2)
        return [kept + self.loops("reduction", 1, 2)], kept + [[]] * self.rng.integers(2)

    def product(self):
        batch, rows, columns = (self.loops("parallel", least, 1) for least in (0, 1, 1))
        depth = self.loops("reduction", 1, 1)
        return [batch + rows + depth, batch + depth + columns], batch + rows + columns

    def convolution(self):
        batch, groups, features = (self.loops("parallel", least, 1) for least in (1, 0, 0))
        channels = self.loops("reduction", 0, 1)
        places, taps, slid = self.windows()
        inputs = [batch + groups + channels + slid, groups + features + channels + taps]
        return inputs, batch + groups + features + places

    def pool(self):
        plain = self.loops("parallel", 1, 2)
        places, taps, slid = self.windows()
        return [plain + slid, taps], plain + places

    def get_shapes(self):
        """A window's axis may be longer than it has to be."""
        return [
            [
                1
                + sum((self.sizes[loop] - 1) * factor for loop, factor in axis)
                + (len(axis) == 2 and self.rng.random() < 0.2)
                for axis in axes
            ]
            for axes in self.axes
        ]

    def write(self, result, names, types):
        loops = ", ".join(f"d{loop}" for loop in range(len(self.sizes)))
        maps = ", ".join(
            f"affine_map<({loops}) -> ("
            + ", ".join(" + ".join(f"d{d} * {f}" for d, f in axis) or "0" for axis in axes)
            + ")>"
            for axes in self.axes
        )
        kinds = ", ".join(f'"{kind}"' for kind in self.kinds)
        elements = ", ".join(f"%x{index}: f32" for index in range(len(self.inputs)))
        return f"""{result} = linalg.generic
            {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
            ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
            outs({names[-1]} : {types[-1]}) {{
          ^bb0({elements}, %old: f32):
            {f"%term = arith.{self.term} %x0, %x1 : f32" if self.term else ""}
            %new = arith.{self.combiner} %old, {"%term" if self.term else "%x0"} : f32
            linalg.yield %new : f32
          }} -> {types[-1]}
        """


@pytest.mark.parametrize("seed", range(COUNT))
def test_raising_changes_no_result(seed):
    rng = np.random.default_rng(seed)
    inputs, parameters, body, results = {}, [], "", {}
    for number in range(OPS_PER_PROGRAM):
        op, names, types = RandomOp(rng), [], []
        for shape in op.get_shapes():
            name = f"arg{len(inputs)}"
            inputs[name] = random(*shape, seed=len(inputs))
            sizes = "".join("?x" if rng.random() < 0.15 else f"{size}x" for size in shape)
            names.append(f"%{name}")
            types.append(f"tensor<{sizes}f32>")
            parameters.append(f"{names[-1]}: {types[-1]}")
        body += op.write(f"%r{number}", names, types)
        results[f"%r{number}"] = types[-1]
    returned = ", ".join(results.values())
    text = f"""func.func @main({", ".join(parameters)}) -> ({returned}) {{
      {body} return {", ".join(results)} : {returned}
    }}"""
    raised, plain = (dyntensor.compile(text, simplify=each).run(inputs) for each in (True, False))
    assert_same(list(raised.values()), list(plain.values()))
