"""Random dyn programs on integer matrices, each with a NumPy interpreter as its oracle."""

import itertools
import operator
from dataclasses import dataclass, field

import numpy as np

MATRIX = "tensor<?x?xi64>"
INT64_MAX = 2**63 - 1
MAX_SIZE = 24
ARGUMENT_SHAPES = [(None, None), (None, None), (None, 2), (1, None)]


class InvalidError(Exception):
    """The program breaks a constraint of an op."""


def require(condition):
    if not condition:
        raise InvalidError


def wrap(number):
    return (number + 2**63) % 2**64 - 2**63


def spell_type(shape):
    return f"tensor<{''.join('?x' if size is None else f'{size}x' for size in shape)}i64>"


def take(x, axis, start, end, step):
    size = x.shape[axis]
    start, end = (bound + size if bound < 0 else bound for bound in (start, end))
    last = size if step > 0 else size - 1
    start, end = min(max(start, 0), last), min(max(end, 0 if step > 0 else -1), last)
    return np.take(x, np.arange(start, end, step), axis)


def reshape(x, *sizes):
    require(all(-1 <= size <= MAX_SIZE for size in sizes))
    return x.reshape(sizes)


def broadcast(x, *sizes):
    require(all(0 <= size <= MAX_SIZE for size in sizes))
    return x + np.zeros(sizes, np.int64)


def tile(x, *repeats):
    require(all(0 <= count <= 3 for count in repeats))
    return np.tile(x, repeats)


def pad(x, low, high):
    require(0 <= low <= 3 and 0 <= high <= 3)
    return np.pad(x, [(low, high), (0, 0)])


def top(x, k):
    require(0 <= k <= x.shape[1])
    return np.flip(np.sort(x, 1), 1)[:, :k]


@dataclass
class Block:
    """Straight-line code, and the values that it has reached on each sample input."""

    matrices: list
    scalars: list
    samples: list
    lines: list = field(default_factory=list)
    steps: list = field(default_factory=list)

    def run(self, values):
        for step in self.steps:
            step(values)
        return values

    def nest(self, bind=lambda _: {}, matrices=(), scalars=()):
        samples = [values | bind(values) for values in self.samples]
        return Block([*self.matrices, *matrices], [*self.scalars, *scalars], samples)

    @property
    def text(self):
        return "\n".join(self.lines)


class Program:
    """Keeps only ops that succeed on all `samples`, so that long programs stay valid."""

    def __init__(self, rng, samples, length):
        self.rng, self.counter, self.functions = rng, itertools.count(), []
        self.body = Block([], ["%n"], [self.bind(sample) for sample in samples])
        types = [spell_type(shape) for shape in ARGUMENT_SHAPES]
        for index, declared in enumerate(types):
            text = f"tensor.cast %x{index} : {declared} to {MATRIX}"
            self.define(self.body, text, np.asarray, f"%x{index}")
        self.fill(self.body, length, depth=0)
        self.results = self.body.matrices[len(types) :]
        arguments = ", ".join(f"%x{index}: {declared}" for index, declared in enumerate(types))
        returned = ", ".join([MATRIX] * len(self.results))
        self.text = "\n".join(self.functions) + (
            f"\nfunc.func @main({arguments}, %n: index) -> ({returned}) {{\n{self.body.text}\n"
            f"return {', '.join(self.results)} : {returned}\n}}\n"
        )

    @staticmethod
    def bind(inputs):
        *matrices, count = inputs
        return {f"%x{index}": x for index, x in enumerate(matrices)} | {"%n": int(count)}

    def evaluate(self, inputs):
        """Raises InvalidError or ValueError if the program must fail, or grows too large."""
        values = self.body.run(self.bind(inputs))
        return [values[name] for name in self.results]

    def name(self):
        return f"%v{next(self.counter)}"

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def matrix(self, block):
        return self.pick(block.matrices[-3:] if self.rng.random() < 0.6 else block.matrices)

    def add(self, block, text, step, matrices=(), scalars=()):
        samples = [dict(values) for values in block.samples]
        for values in samples:
            step(values)
        block.samples = samples
        block.lines.append(text)
        block.steps.append(step)
        block.matrices += matrices
        block.scalars += scalars

    def define(self, block, text, function, *operands, kind="matrices", prelude=""):
        name = self.name()

        def step(values):
            values[name] = function(*(values[operand] for operand in operands))
            require(max(np.shape(values[name]), default=0) <= MAX_SIZE)

        self.add(block, f"{prelude}\n{name} = {text}", step, **({kind: [name]} if kind else {}))
        return name

    def constant(self, block, value):
        return self.define(block, f"arith.constant {value} : index", lambda: value, kind=None)

    def dim(self, block, x, axis):
        text = f"tensor.dim {x}, {self.constant(block, axis)} : {MATRIX}"
        return self.define(block, text, lambda x: x.shape[axis], x, kind="scalars")

    def scalar(self, block, constants=(0, 1, 1, 2, 3, -1)):
        choice = self.rng.random()
        if choice < 0.3:
            return self.constant(block, self.pick(constants))
        if choice < 0.7:
            return self.dim(block, self.matrix(block), self.pick([0, 1]))
        if choice < 0.8:
            return self.pick(block.scalars)
        name, function = self.pick(
            [("addi", operator.add), ("subi", operator.sub), ("muli", operator.mul),
             ("minsi", min), ("maxsi", max)]
        )  # fmt: skip
        lhs, rhs = self.scalar(block, constants), self.scalar(block)
        text = f"arith.{name} {lhs}, {rhs} : index"
        return self.define(block, text, lambda *v: wrap(function(*v)), lhs, rhs, kind="scalars")

    def condition(self, block):
        name, function = self.pick(
            [("eq", operator.eq), ("ne", operator.ne), ("slt", operator.lt), ("sge", operator.ge)]
        )
        lhs, rhs = self.scalar(block), self.scalar(block)
        text = f"arith.cmpi {name}, {lhs}, {rhs} : index"
        return self.define(block, text, function, lhs, rhs, kind=None)

    def fill(self, block, length, depth):
        makers = [self.make_binary] * 4 + [self.make_slice] * 3 + [self.make_sized] * 3
        makers += [self.make_unary, self.make_unary, self.make_constant]
        if depth < 2:
            makers += [self.make_if, self.make_loop, self.make_loop, self.make_call]
        while length:
            try:
                self.pick(makers)(block, depth)
                length -= 1
            except (InvalidError, ValueError):
                pass

    def make_constant(self, block, _depth):
        value = self.rng.integers(-4, 5, self.rng.integers(1, 4, 2))
        name, declared = self.name(), spell_type(value.shape)
        prelude = f"{name} = dyn.constant dense<{value.tolist()}> : {declared}"
        text = f"tensor.cast {name} : {declared} to {MATRIX}"
        self.define(block, text, lambda: value, prelude=prelude)

    def make_unary(self, block, _depth):
        x, inner, axis = self.matrix(block), self.name(), self.pick([0, 1])
        mask, vector = "tensor<?x?xi1>", "tensor<?xi64>"
        prelude, text, function = self.pick(
            [("", f"dyn.transpose {x} by [1, 0] : {MATRIX}", np.transpose),
             (f"{inner} = dyn.reduce sum {x} axes [{axis}] : {MATRIX} -> {vector}",
              f"dyn.unsqueeze {inner} axes [{axis}] : {vector}",
              lambda x: x.sum(axis, keepdims=True)),
             (f"{inner} = dyn.cast {x} : {MATRIX} -> {mask}", f"dyn.nonzero {inner} : {mask}",
              lambda x: np.stack(x.nonzero()))]
        )  # fmt: skip
        self.define(block, f"{text} -> {MATRIX}", function, x, prelude=prelude)

    def make_binary(self, block, _depth):
        x, y, axis = self.matrix(block), self.matrix(block), self.pick([0, 1])
        text, function = self.pick(
            [(f"dyn.add {x}, {y}", np.add), (f"dyn.max {x}, {y}", np.maximum),
             (f"dyn.matmul {x}, {y}", np.matmul),
             (f"dyn.concat {x}, {y} axis {axis}", lambda *both: np.concatenate(both, axis))]
        )  # fmt: skip
        self.define(block, f"{text} : {MATRIX}, {MATRIX} -> {MATRIX}", function, x, y)

    def make_slice(self, block, _depth):
        x, axis, step = self.matrix(block), self.pick([0, 1]), self.pick([1, 1, 1, 2, -1])
        start = self.scalar(block) if self.rng.random() < 0.4 else self.constant(block, 0)
        end = self.scalar(block, (INT64_MAX, INT64_MAX, -INT64_MAX, -1, 2))
        text = (
            f"dyn.dynamic_slice {x} axes [{axis}] from [{start}] to [{end}] "
            f"step [{self.constant(block, step)}] : {MATRIX} -> {MATRIX}"
        )
        self.define(block, text, lambda x, *bounds: take(x, axis, *bounds, step), x, start, end)

    def make_sized(self, block, _depth):
        x, zero = self.matrix(block), self.constant(block, 0)
        first, second = (
            self.dim(block, x, axis) if self.rng.random() < 0.4 else self.scalar(block)
            for axis in (0, 1)
        )
        both, tail = f"[{first}, {second}]", f": {MATRIX} -> {MATRIX}"
        pads = f"low [{first}, {zero}] high [{second}, {zero}]"
        name = self.name()
        prelude, text, function = self.pick(
            [("", f"dyn.dynamic_reshape {x} to {both} {tail}", reshape),
             ("", f"dyn.dynamic_broadcast {x} to {both} {tail}", broadcast),
             ("", f"dyn.dynamic_tile {x} repeats {both} {tail}", tile),
             ("", f"dyn.dynamic_pad constant {x} {pads} {tail}", pad),
             (f"{name}:2 = dyn.dynamic_topk {x}, {second} axis 1 {tail}, {MATRIX}",
              f"tensor.cast {name}#0 : {MATRIX} to {MATRIX}", lambda x, _, k: top(x, k))]
        )  # fmt: skip
        self.define(block, text, function, x, first, second, prelude=prelude)

    def make_if(self, block, depth):
        condition, names = self.condition(block), [self.name(), self.name()]
        arms, texts = {}, []
        for taken in (True, False):
            arm = block.nest()
            arm.samples = [values for values in arm.samples if values[condition] == taken]
            self.fill(arm, self.rng.integers(3), depth + 1)
            arms[taken] = arm, [self.matrix(arm) for _ in names]
            texts.append(
                f"{{{arm.text}\nscf.yield {', '.join(arms[taken][1])} : {MATRIX}, {MATRIX}}}"
            )

        def step(values):
            arm, yielded = arms[values[condition]]
            inner = arm.run(dict(values))
            values.update(zip(names, (inner[name] for name in yielded), strict=True))

        head = f"{', '.join(names)} = scf.if {condition} -> ({MATRIX}, {MATRIX})"
        self.add(block, f"{head} {texts[0]} else {texts[1]}", step, names)

    def make_loop(self, block, depth):
        """Carries two matrices, as an `scf.for` or as an `scf.while`."""
        zero, one, count = self.constant(block, 0), self.constant(block, 1), self.scalar(block)
        index, following, test = self.name(), self.name(), self.name()
        carried, names = [self.name(), self.name()], [self.name(), self.name()]
        initial = [self.matrix(block) for _ in names]

        def start(values):
            return {index: 0} | {a: values[b] for a, b in zip(carried, initial, strict=True)}

        body = block.nest(start, carried, [index])
        self.fill(body, self.rng.integers(1, 4), depth + 1)
        yielded = [self.matrix(body) for _ in names]

        def step(values):
            require(values[count] <= MAX_SIZE)
            inner = values | start(values)
            for trip in range(values[count]):
                body.run(inner)
                inner |= dict(zip(carried, [inner[name] for name in yielded], strict=True))
                inner[index] = trip + 1
            values.update(zip(names, (inner[name] for name in carried), strict=True))

        pairs = ", ".join(f"{a} = {b}" for a, b in zip(carried, initial, strict=True))
        types, results = f"{MATRIX}, {MATRIX}", ", ".join(names)
        if self.rng.random() < 0.6:
            text = f"""{results} = scf.for {index} = {zero} to {count} step {one}
                iter_args({pairs}) -> ({types}) {{{body.text}
                scf.yield {", ".join(yielded)} : {types}}}"""
        else:
            text = f"""{results}, {self.name()} = scf.while ({pairs}, {index} = {zero})
                : ({types}, index) -> ({types}, index) {{
                {test} = arith.cmpi slt, {index}, {count} : index
                scf.condition({test}) {", ".join(carried)}, {index} : {types}, index
                }} do {{
                ^bb0({carried[0]}: {MATRIX}, {carried[1]}: {MATRIX}, {index}: index):{body.text}
                {following} = arith.addi {index}, {one} : index
                scf.yield {", ".join(yielded)}, {following} : {types}, index}}"""
        self.add(block, text, step, names)

    def make_call(self, block, depth):
        operands = [self.matrix(block), self.matrix(block), self.scalar(block)]
        names = [self.name() for _ in operands]
        samples = [
            {name: values[operand] for name, operand in zip(names, operands, strict=True)}
            for values in block.samples
        ]
        body = Block(names[:2], names[2:], samples)
        self.fill(body, 3, depth + 1)
        callee, result = "@" + self.name()[1:], body.matrices[-1]
        attributes = self.pick(["", "attributes {no_inline}"])
        self.functions.append(
            f"func.func private {callee}({names[0]}: {MATRIX}, {names[1]}: {MATRIX}, "
            f"{names[2]}: index) -> {MATRIX} {attributes} {{{body.text}\n"
            f"return {result} : {MATRIX}}}"
        )
        text = (
            f"func.call {callee}({', '.join(operands)}) : ({MATRIX}, {MATRIX}, index) -> {MATRIX}"
        )
        self.define(
            block, text, lambda *v: body.run(dict(zip(names, v, strict=True)))[result], *operands
        )


def random_inputs(rng):
    """Sizes come from two numbers and 1, so that they often agree."""
    sizes = [*rng.integers(0, 5, 2), 1]
    sizes += [sizes[0]] * 3
    matrices = [
        rng.integers(-2, 3, [rng.choice(sizes) if size is None else size for size in shape])
        for shape in ARGUMENT_SHAPES
    ]
    return [*matrices, np.int64(rng.integers(-1, 4))]
