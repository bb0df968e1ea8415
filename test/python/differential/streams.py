"""Graphs with state, whose sets of inputs are the steps of a stream.

The values of a carried input are worked out here, step by step. So ONNX Runtime runs every node
on plain arrays, and knows nothing of streams.
"""

from contextlib import suppress

import dyntensor
import numpy as np
from graph import Graph, require
from makers import CHANNELS, DTYPES, MAKERS, NETWORK_MAKERS

STEPS = 3


def add_state(g):
    """Returns an input that may grow along one axis, and its next value."""
    dtype = np.float32 if g.chance(0.8) else g.pick(*DTYPES.values())
    shape = [g.pick(1, 2, 3), g.pick(*CHANNELS), g.between(1, 20), g.pick(*CHANNELS)]
    shape = shape[g.between(0, 3) * g.chance(0.6) :]
    axis = g.between(0, len(shape) - 1)

    def draw(length):
        return g.data([*shape[:axis], length, *shape[axis + 1 :]], dtype)

    pieces = [
        [draw(g.pick(0, 1, 1, 3, 25) if step else g.between(1, 9)) for step in range(STEPS)]
        for _ in range(g.pick(1, 1, 2))
    ]
    appends = [g.chance(0.7) for _ in range(STEPS)]
    otherwise = g.pick(None, None, "keep", "restart")
    states = [draw(g.pick(0, 0, 4))]
    for step in range(STEPS - 1):
        if appends[step] or not otherwise:
            states.append(np.concatenate([states[-1], *(rows[step] for rows in pieces)], axis))
        else:
            states.append(states[-1] if otherwise == "keep" else pieces[0][step])
    require(len({state.shape for state in states}) > 1)
    past, *rows = (g.input(arrays, static=0.7) for arrays in [states, *pieces])

    def append():
        return [g.apply("Concat", past, *rows, axis=axis)]

    if not otherwise:
        return past, append()[0]
    condition = g.input([np.array(choice) for choice in appends])
    then_branch, _ = g.subgraph([], append)
    else_branch, _ = g.subgraph([], lambda: [past if otherwise == "keep" else rows[0]])
    return past, g.apply("If", condition, then_branch=then_branch, else_branch=else_branch)


def generate(seed):
    """Returns a graph whose nodes read its state, and the input that each state goes to."""
    g, carry = Graph(seed, STEPS), {}
    count = g.pick(1, 1, 2)
    while len(carry) < count:
        with g.attempt():
            past, present = add_state(g)
            g.pool += [past, present]
            carry[present.name] = past.name
    states, length = list(g.pool), len(g.pool) + g.between(2, 7)
    while len(g.pool) < length:
        with g.attempt():
            x = g.pick(*states) if g.chance(0.6) else g.pool[-1]
            result = g.pick(*MAKERS, *NETWORK_MAKERS)(g, x)
            require(all(result is not value for value in g.pool))
            g.pool.append(result)
    return g, carry


def run_steps(model, carry, input_sets):
    """Yields the outputs of each step. A fork takes another step first, and may stay alive."""
    stream = model.stream(carry, {name: input_sets[0][name] for name in carry.values()})
    forks = []
    for step, inputs in enumerate(input_sets):
        given = {name: array for name, array in inputs.items() if name not in carry.values()}
        forks = [stream.fork()]
        with suppress(dyntensor.RunError):
            forks[0].run({name: np.flip(array) for name, array in given.items()})
        if step != len(carry):
            forks.clear()
        results, state = stream.run(given), stream.state
        yield results | {output: state[name] for output, name in carry.items()}
