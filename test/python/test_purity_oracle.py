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
