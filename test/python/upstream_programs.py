"""Random programs of `scf`, `tensor`, `linalg` and `arith` ops, each with its meaning in NumPy.

Tensors hold i64 and have two axes. Their true sizes are known here, but types hide them at random.
"""

from dataclasses import dataclass, field

import numpy as np

ARITHMETIC = {"addi": np.add, "subi": np.subtract, "muli": np.multiply, "maxsi": np.maximum}
COMPARISONS = {"slt": np.less, "sge": np.greater_equal, "eq": np.equal, "ne": np.not_equal}
MAX_DEPTH = 2


@dataclass(frozen=True)
class Value:
    name: str
    type: str
    shape: tuple = ()


def join(values, part="name"):
    return ", ".join(getattr(value, part) for value in values)


def typed(values):
    return f"{join(values)} : {join(values, 'type')}"


@dataclass
class Block:
    """Ops as text, and as steps that update a dict of named values."""

    rng: object
    names: object
    values: list
    depth: int = 0
    lines: list = field(default_factory=list)
    steps: list = field(default_factory=list)

    def fresh(self, type_, shape=()):
        return Value(f"%v{next(self.names)}", type_, tuple(shape))

    def add(self, text, results, step):
        self.lines.append(f"{join(results)} = {text}")
        self.steps.append(lambda env: env.update(zip(results, step(env), strict=True)))
        self.values += results
        return results

    def op(self, text, type_, function, *operands, shape=()):
        results = [self.fresh(type_, shape)]
        return self.add(text, results, lambda env: [function(*map(env.get, operands))])[0]

    def run(self, env, results, bound=()):
        env = env | dict(bound)
        for step in self.steps:
            step(env)
        return [env[result] for result in results]

    def text(self, terminator, arguments=()):
        label = ", ".join(f"{each.name}: {each.type}" for each in arguments)
        return "\n".join(["{", f"^bb0({label}):" * bool(label), *self.lines, terminator, "}"])

    def nest(self, arguments=()):
        block = Block(self.rng, self.names, [*self.values, *arguments], self.depth + 1)
        block.grow(self.rng.randint(0, 3))
        return block

    def grow(self, count):
        for _ in range(count):
            self.rng.choice(PLAIN_OPS + REGION_OPS * (self.depth < MAX_DEPTH))(self)

    def constant(self, number, type_="i64"):
        return self.op(f"arith.constant {number} : {type_}", type_, lambda: np.int64(number))

    def mixed(self, numbers):
        """Spells indices as literals or as operands."""
        spelt = [
            str(n) if self.rng.random() < 0.6 else self.constant(n, "index").name for n in numbers
        ]
        return ", ".join(spelt), [
            n if not s.startswith("%") else "?" for n, s in zip(numbers, spelt, strict=True)
        ]

    def hide(self, shape):
        return [self.rng.choice([size, "?"]) for size in shape]

    def pick(self, accepts):
        return self.rng.choice([value for value in self.values if accepts(value)][-5:])

    def scalar(self):
        if self.rng.random() < 0.2:
            return self.constant(self.rng.randint(-3, 9))
        return self.pick(lambda value: value.type == "i64")

    def tensor(self):
        return self.pick(lambda value: len(value.shape) == 2)

    def cast(self, value, type_):
        if value.type == type_:
            return value
        text = f"tensor.cast {value.name} : {value.type} to {type_}"
        return self.op(text, type_, np.asarray, value, shape=value.shape)

    def like(self, model):
        if not model.shape:
            return self.scalar()
        return self.cast(self.pick(lambda value: value.shape == model.shape), model.type)

    def carried(self):
        return [
            self.rng.choice([self.scalar, self.tensor])() for _ in range(self.rng.randint(1, 3))
        ]

    def copies(self, values):
        return [self.fresh(value.type, value.shape) for value in values]

    def condition(self, lhs=None, rhs=None, name=None):
        lhs, rhs = lhs or self.scalar(), rhs or self.scalar()
        name = name or self.rng.choice(list(COMPARISONS))
        return self.op(
            f"arith.cmpi {name}, {lhs.name}, {rhs.name} : i64", "i1", COMPARISONS[name], lhs, rhs
        )

    def below(self, limit):
        """Returns an index below `limit` that depends on data, or a constant one."""
        lhs, rhs = self.scalar(), self.constant(limit)
        rest = self.op(
            f"arith.remui {lhs.name}, {rhs.name} : i64",
            "i64",
            lambda n: np.int64(int(n) % 2**64 % limit),
            lhs,
        )
        return self.op(f"arith.index_cast {rest.name} : i64 to index", "index", int, rest)

    def filled(self, shape, number=0):
        sizes = self.hide(shape)
        type_ = tensor_type(sizes)
        open_sizes = [
            self.constant(n, "index") for n, size in zip(shape, sizes, strict=True) if size == "?"
        ]
        empty = self.fresh(type_)
        self.lines.append(f"{empty.name} = tensor.empty({join(open_sizes)}) : {type_}")
        text = (
            f"linalg.fill ins({typed([self.constant(number)])}) outs({typed([empty])}) -> {type_}"
        )
        return self.op(text, type_, lambda: np.full(shape, number), shape=shape)


def tensor_type(sizes):
    return f"tensor<{''.join(f'{size}x' for size in sizes)}i64>"


def get_sizes(value):
    return value.type.removeprefix("tensor<").split("x")[:-1]


def arithmetic(block, lhs=None, rhs=None, name=None):
    lhs, rhs = lhs or block.scalar(), rhs or block.scalar()
    name = name or block.rng.choice(list(ARITHMETIC))
    return block.op(f"arith.{name} {lhs.name}, {rhs.name} : i64", "i64", ARITHMETIC[name], lhs, rhs)


def cast(block):
    x = block.tensor()
    block.cast(x, tensor_type(block.hide(x.shape)))


def extract(block):
    x = block.tensor()
    at = [block.below(size) for size in x.shape]
    block.op(
        f"tensor.extract {x.name}[{join(at)}] : {x.type}", "i64", lambda a, i, j: a[i, j], x, *at
    )


def choose_slice(block, shape):
    steps = [block.rng.randint(1, 2) for _ in shape]
    starts = [block.rng.randrange(size) for size in shape]
    counts = [
        block.rng.randint(1, len(range(*each))) for each in zip(starts, shape, steps, strict=True)
    ]
    (offsets, _), (sizes, static), (strides, _) = map(block.mixed, (starts, counts, steps))
    key = tuple(slice(a, a + n * s, s) for a, n, s in zip(starts, counts, steps, strict=True))
    return f"[{offsets}] [{sizes}] [{strides}]", key, counts, static


def extract_slice(block):
    x = block.tensor()
    text, key, counts, sizes = choose_slice(block, x.shape)
    if 1 not in sizes or block.rng.random() < 0.5:
        type_ = tensor_type(sizes)
        text = f"tensor.extract_slice {x.name}{text} : {x.type} to {type_}"
        block.op(text, type_, lambda a: a[key], x, shape=counts)
        return
    kept = 1 - sizes.index(1)
    type_ = tensor_type([sizes[kept]])
    text = f"tensor.extract_slice {x.name}{text} : {x.type} to {type_}"
    expand(block, block.op(text, type_, lambda a: a[key].ravel(), x, shape=[counts[kept]]))


def insert_slice(block):
    x = block.tensor()
    text, key, counts, sizes = choose_slice(block, x.shape)
    part = block.cast(block.filled(counts, block.rng.randint(1, 99)), tensor_type(sizes))

    def insert(whole, piece):
        whole = whole.copy()
        whole[key] = piece
        return whole

    text = f"tensor.insert_slice {part.name} into {x.name}{text} : {part.type} into {x.type}"
    block.op(text, x.type, insert, x, part, shape=x.shape)


def expand(block, row):
    (length,) = row.shape
    rows = block.rng.choice([n for n in range(1, length + 1) if length % n == 0])
    shape = (rows, length // rows)
    sizes, spelt = list(shape), list(map(str, shape))
    if get_sizes(row) == ["?"]:
        axis = block.rng.randrange(2)
        sizes[axis], spelt[axis] = "?", block.constant(shape[axis], "index").name
    type_ = tensor_type(sizes)
    text = f"tensor.expand_shape {row.name} [[0, 1]] output_shape [{', '.join(spelt)}]"
    text += f" : {row.type} into {type_}"
    block.op(text, type_, lambda a: a.reshape(shape), row, shape=shape)


def reshape(block):
    x = block.tensor()
    length = x.shape[0] * x.shape[1]
    type_ = tensor_type(["?" if "?" in x.type else length])
    text = f"tensor.collapse_shape {x.name} [[0, 1]] : {x.type} into {type_}"
    expand(block, block.op(text, type_, np.ravel, x, shape=[length]))


def pad(block):
    x, fill = block.tensor(), block.scalar()
    widths = [[block.rng.randint(0, 1) for _ in range(2)] for _ in range(2)]
    (low, known_low), (high, known_high) = map(block.mixed, zip(*widths, strict=True))
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    known = zip(shape, get_sizes(x), known_low, known_high, strict=True)
    type_ = tensor_type(["?" if "?" in parts else size for size, *parts in known])
    label = ", ".join(f"{block.fresh('index').name}: index" for _ in range(2))
    text = f"tensor.pad {x.name} low[{low}] high[{high}]"
    text += f" {{ ^bb0({label}): tensor.yield {typed([fill])} }} : {x.type} to {type_}"
    block.op(text, type_, lambda a, n: np.pad(a, widths, constant_values=n), x, fill, shape=shape)


def generic(block):
    """Adds two operands, one of them transposed, and perhaps sums along an axis."""
    x = block.tensor()
    turned = block.cast(block.filled(x.shape[::-1]), tensor_type(get_sizes(x)[::-1]))
    source = block.like(x)
    text = f"linalg.transpose ins({typed([source])}) outs({typed([turned])}) permutation = [1, 0]"
    y = block.op(text, turned.type, np.transpose, source, shape=turned.shape)
    sums = block.rng.random() < 0.5
    init = block.filled(x.shape[:1] if sums else x.shape, 1)
    a, b, total, both, result = (block.fresh("i64").name for _ in range(5))
    maps = ", ".join(
        f"affine_map<(i, j) -> ({m})>" for m in ("i, j", "j, i", "i" if sums else "i, j")
    )
    text = f"""linalg.generic {{indexing_maps = [{maps}],
        iterator_types = ["parallel", "{"reduction" if sums else "parallel"}"]}}
        ins({typed([x, y])}) outs({typed([init])}) {{
      ^bb0({a}: i64, {b}: i64, {total}: i64):
        {both} = arith.subi {a}, {b} : i64
        {result} = arith.addi {total}, {both} : i64
        linalg.yield {result} : i64
    }} -> {init.type}"""
    value = block.op(
        text,
        init.type,
        lambda p, q: 1 + ((p - q.T).sum(1) if sums else p - q.T),
        x,
        y,
        shape=init.shape,
    )
    if sums:
        expand(block, value)


def matmul(block):
    x = block.tensor()
    others = [v for v in block.values if len(v.shape) == 2 and v.shape[0] == x.shape[1]]
    y = block.rng.choice(others) if others else block.filled((x.shape[1], 2), 3)
    init = block.filled((x.shape[0], y.shape[1]), 2)
    text = f"linalg.matmul ins({typed([x, y])}) outs({typed([init])}) -> {init.type}"
    block.op(text, init.type, lambda p, q: p @ q + 2, x, y, shape=init.shape)


def branch(block, condition=None, models=None):
    condition, models = condition or block.condition(), models or block.carried()
    arms = [block.nest() for _ in range(2)]
    yields = [[arm.like(model) for model in models] for arm in arms]
    texts = [
        arm.text(f"scf.yield {typed(values)}") for arm, values in zip(arms, yields, strict=True)
    ]
    text = f"scf.if {condition.name} -> ({join(models, 'type')}) {texts[0]} else {texts[1]}"
    return block.add(
        text,
        block.copies(models),
        lambda env: arms[not env[condition]].run(env, yields[not env[condition]]),
    )


def bind(arguments, initial):
    return ", ".join(f"{a.name} = {b.name}" for a, b in zip(arguments, initial, strict=True))


def counted_loop(block):
    initial, index = block.carried(), block.fresh("index")
    arguments = block.copies(initial)
    bounds = (
        block.constant(block.rng.randint(0, 1), "index"),
        block.below(4),
        block.constant(block.rng.randint(1, 2), "index"),
    )
    body = block.nest(arguments)
    yielded = [body.like(model) for model in initial]

    def run(env):
        values = [env[each] for each in initial]
        for _ in range(*(env[bound] for bound in bounds)):
            values = body.run(env, yielded, zip(arguments, values, strict=True))
        return values

    header = "scf.for {} = {} to {} step {}".format(*(each.name for each in (index, *bounds)))
    text = f"{header} iter_args({bind(arguments, initial)}) -> ({join(initial, 'type')}) "
    block.add(text + body.text(f"scf.yield {typed(yielded)}"), block.copies(initial), run)


def while_loop(block):
    """Forwards results of a branch on the loop's own condition, some of them twice."""
    initial = [block.constant(0), *block.carried()]
    arguments = block.copies(initial)
    before = block.nest(arguments)
    goes = before.condition(arguments[0], before.constant(block.rng.randint(0, 3)), "slt")
    chosen = branch(before, goes, initial[1:])
    forwarded = [arguments[0], *block.rng.choices([*chosen, *arguments], k=3)]
    received = block.copies(forwarded)
    after = block.nest(received)
    count = arithmetic(after, received[0], after.constant(1), "addi")
    yielded = [count, *(after.like(model) for model in initial[1:])]

    def run(env):
        values = [env[each] for each in initial]
        while True:
            more, *values = before.run(env, [goes, *forwarded], zip(arguments, values, strict=True))
            if not more:
                return values
            values = after.run(env, yielded, zip(received, values, strict=True))

    text = f"scf.while ({bind(arguments, initial)})"
    text += f" : ({join(initial, 'type')}) -> ({join(forwarded, 'type')}) "
    text += before.text(f"scf.condition({goes.name}) {typed(forwarded)}")
    text += " do " + after.text(f"scf.yield {typed(yielded)}", received)
    block.add(text, block.copies(forwarded), run)


PLAIN_OPS = [
    arithmetic,
    arithmetic,
    cast,
    extract,
    extract_slice,
    insert_slice,
    reshape,
    pad,
    generic,
    matmul,
]
REGION_OPS = [branch, counted_loop, while_loop]


def make_program(rng, ops):
    """Returns the text, the arguments and a function from their values to the results."""
    names = iter(range(10**6))
    block = Block(rng, names, [])
    shapes = [(rng.randint(1, 4), rng.randint(1, 4)) for _ in range(2)]
    arguments = [block.fresh("i64"), block.fresh("i64")]
    arguments += [block.fresh(tensor_type(block.hide(shape)), shape) for shape in shapes]
    block.values += arguments
    block.grow(ops)
    results = [value for value in block.values if value.type == "i64" or value.shape][4:]
    results = [*rng.sample(results, min(len(results), 8)), results[-1]]
    signature = ", ".join(f"{each.name}: {each.type}" for each in arguments)
    text = f"func.func @main({signature}) -> ({join(results, 'type')}) "
    text += block.text(f"return {typed(results)}")

    def evaluate(inputs):
        with np.errstate(over="ignore"):
            return block.run({}, results, zip(arguments, inputs, strict=True))

    return text, arguments, evaluate
