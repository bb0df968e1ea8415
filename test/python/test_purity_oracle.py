"""Compares inferred purity with a brute-force oracle, on random call graphs."""

import random
import re
from dataclasses import dataclass

from built_tools import run_dyn_opt

LEVELS = ["pure", "unknown", "impure"]
ARGUMENTS = ["%a", "%b"]
MEMORY = [*ARGUMENTS, "%own", "%own", "%own", "%own", "%global"]
SIGNATURE = "(memref<i32>, memref<i32>, () -> ()) -> ()"


@dataclass
class Function:
    """Without steps it has no body. A step is a kind, a callee and the memory that it uses."""

    steps: list | None
    claim: str | None


def make_graph(rng):
    count = rng.randint(1, 10)
    kinds = ["call"] * 12 + ["read", "write"] * 3 + ["print", "indirect", "forced_call"]

    def make_step():
        return rng.choice(kinds), rng.randrange(count), rng.choices(MEMORY, k=2)

    def make_function():
        if rng.random() < 0.12:
            return Function(None, rng.choice([None, *LEVELS]))
        claim = rng.choices([None, "unknown", "impure", "forced"], [30, 2, 1, 2])[0]
        return Function([make_step() for _ in range(rng.randint(0, 4))], claim)

    return [make_function() for _ in range(count)]


def print_step(number, kind, callee, memory):
    call = f"func.call @f{callee}({', '.join(memory)}, %f)"
    return {
        "call": f"{call} : {SIGNATURE}",
        "forced_call": f"{call} {{dyn.force_pure}} : {SIGNATURE}",
        "read": f"%v{number} = memref.load {memory[0]}[] : memref<i32>",
        "write": f"memref.store %x, {memory[0]}[] : memref<i32>",
        "print": "vector.print %x : i32",
        "indirect": "func.call_indirect %f() : () -> ()",
    }[kind]


def print_graph(graph, rng):
    """Gives some functions a random inferred answer, which must have no influence."""
    lines = ['memref.global "private" @global : memref<i32> = dense<0>']
    for number, function in enumerate(graph):
        claim = f"dyn.purity = #dyn.purity<{function.claim or rng.choice(LEVELS)}>"
        if function.claim == "forced":
            claim = "dyn.force_pure"
        elif not function.claim:
            claim = rng.choice(["", f"{claim}, dyn.purity_inferred"])
        arguments = "%a: memref<i32>, %b: memref<i32>, %f: () -> ()"
        lines.append(f"func.func private @f{number}({arguments}) attributes {{{claim}}}")
        if function.steps is not None:
            lines += [
                "{ %x = arith.constant 1 : i32",
                "%own = memref.alloca() : memref<i32>",
                "%global = memref.get_global @global : memref<i32>",
                *(print_step(index, *step) for index, step in enumerate(function.steps)),
                "return }",
            ]
    return "\n".join(lines)


def explore(graph, start):
    """Runs every call that `start` can reach, with every binding of its arguments."""
    events = set()
    seen = set()
    pending = [(start, tuple(ARGUMENTS))]
    while pending:
        state = number, bound = pending.pop()
        function = graph[number]
        if state in seen or function.claim == "forced":
            continue
        seen.add(state)
        if function.steps is None:
            events.add(function.claim or "impure")
            if function.claim == "pure":
                events.update((kind, memory) for kind in ("read", "write") for memory in bound)
        elif function.claim == "impure":
            events.add("impure")
        names = dict(zip(ARGUMENTS, bound, strict=True))
        for kind, callee, used in function.steps or []:
            memory = tuple(names.get(name, name) for name in used)
            if kind == "call":
                pending.append((callee, memory))
            elif kind in ("read", "write"):
                events.add((kind, memory[0]))
            elif kind != "forced_call":
                events.add("impure" if kind == "print" else "unknown")
    return events


def predict(graph, number):
    function = graph[number]
    if function.claim == "impure" or (function.steps is None and function.claim):
        return function.claim, [], []
    events = explore(graph, number)
    reads, writes = (
        [position for position, name in enumerate(ARGUMENTS) if (kind, name) in events]
        for kind in ("read", "write")
    )
    if reads or writes or events & {"impure", ("read", "%global"), ("write", "%global")}:
        return "impure", reads, writes
    return "unknown" if "unknown" in events else "pure", [], []


def parse_answer(line):
    def parse_positions(name):
        found = re.search(rf"dyn\.{name} = array<i64: (.*?)>", line)
        return [int(position) for position in found[1].split(",")] if found else []

    return re.search(r"purity<(\w+)>", line)[1], parse_positions("reads"), parse_positions("writes")


def test_inference_agrees_with_the_oracle():
    rng = random.Random(4)
    graphs = [make_graph(rng) for _ in range(1000)]
    texts = [print_graph(graph, rng) for graph in graphs]
    # Forming blocks verifies them, and flattening checks them again.
    passes = ["--dyn-infer-purity", "--dyn-form-dataflow", "--dyn-flatten-dataflow"]
    source = "\n".join(f"module {{\n{text}\n}}" for text in texts)
    output = run_dyn_opt(source, *passes)
    answers = iter(parse_answer(line) for line in output.splitlines() if "func.func" in line)
    counts = dict.fromkeys(LEVELS, 0)
    for graph, text in zip(graphs, texts, strict=True):
        for number in range(len(graph)):
            answer = next(answers)
            assert answer == predict(graph, number), f"@f{number} in\n{text}"
            counts[answer[0]] += 1
    assert min(counts.values()) > 200


MEMREF = "memref<i32>"
# Each gives %r, from the memrefs %p and %q, and what that is for a condition and a count of steps.
ALIASES = {
    "%r = arith.select %c, %p, %q : M": lambda p, q, c, n: p if c else q,
    "%r = scf.if %c -> M { scf.yield %p : M } else { scf.yield %q : M }": (
        lambda p, q, c, n: p if c else q
    ),
    "%r = scf.execute_region -> M { scf.yield %q : M }": lambda p, q, c, n: q,
    "%r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %p) -> M { scf.yield %q : M }": (
        lambda p, q, c, n: q if n else p
    ),
    """%r, %r_ = scf.for %i = %c0 to %n step %c1 iter_args(%x = %p, %y = %q) -> (M, M) {
      scf.yield %y, %x : M, M
    }""": lambda p, q, c, n: q if n % 2 else p,
    """%r_, %r = scf.while (%x = %p, %i = %c0) : (M, index) -> (index, M) {
      %goes = arith.cmpi slt, %i, %n : index
      scf.condition(%goes) %i, %x : index, M
    } do {
    ^step(%i: index, %x: M):
      %next = arith.addi %i, %c1 : index
      scf.yield %q, %next : M, index
    }""": lambda p, q, c, n: q if n else p,
}
# Each writes to one of %p and %q on each step.
WRITES = {
    "memref.store %v, %p[] : M": lambda p, q, n: {p},
    """scf.for %i = %c0 to %n step %c1 iter_args(%x = %p, %y = %q) -> (M, M) {
      memref.store %v, %x[] : M
      scf.yield %y, %x : M, M
    }""": lambda p, q, n: set([p, q][:n]),
}


def make_aliasing_function(rng, number):
    """Returns its text, the memory that some run writes, and all that the write can see."""
    lines, cases = [], [(c, n) for c in (0, 1) for n in (0, 1, 2)]
    targets = {name: dict.fromkeys(cases, name) for name in ("%a", "%own", "%other")}
    sources = {name: {name} for name in targets}

    def add(template, result=""):
        p, q = rng.choices(list(targets), [1] + [3] * (len(targets) - 1), k=2)
        names = {"%p": p, "%q": q, "%r": result, "%r_": f"{result}_", "M": MEMREF}
        lines.append(re.sub(r"%\w+|\bM\b", lambda word: names.get(word[0], word[0]), template))
        return p, q

    for step in range(rng.randint(0, 4)):
        template, choose = rng.choice(list(ALIASES.items()))
        p, q = add(template, f"%m{step}")
        targets[f"%m{step}"] = {at: choose(targets[p][at], targets[q][at], *at) for at in cases}
        sources[f"%m{step}"] = sources[p] | sources[q]
    template, write = rng.choice(list(WRITES.items()))
    p, q = add(template)
    written = set().union(*(write(targets[p][at], targets[q][at], at[1]) for at in cases))
    body = "\n".join(lines)
    text = f"""func.func @f{number}(%a: {MEMREF}, %c: i1, %n: index, %v: i32) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %own = memref.alloca() : {MEMREF}
      %other = memref.alloca() : {MEMREF}
      {body}
      return
    }}"""
    return text, written, sources[p] | sources[q]


def test_memory_is_followed_through_regions():
    rng = random.Random(5)
    functions = [make_aliasing_function(rng, number) for number in range(1000)]
    output = run_dyn_opt("\n".join(text for text, _, _ in functions), "--dyn-infer-purity")
    answers = [parse_answer(line) for line in output.splitlines() if "func.func" in line]
    for (text, written, seen), (level, _, writes) in zip(functions, answers, strict=True):
        if "%a" in written:
            assert level == "unknown" or writes == [0], text
        if "%a" not in seen:
            assert level == "pure", text
    assert min(sum(level == each for level, _, _ in answers) for each in ("pure", "impure")) > 200
