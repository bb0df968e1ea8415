"""Times `torch.compile(backend="dyntensor")` beside eager mode and Inductor.

Needs timm and transformers. The weights are random, since they make no difference to the time.
"""

from __future__ import annotations

import argparse
import copy
import time
from collections.abc import Callable
from typing import Any

import timm
import torch
import transformers

Calls = list[tuple[torch.Tensor, ...]]


def sentences(*shapes: tuple[int, int]) -> Calls:
    return [(torch.randint(1000, 9000, s), torch.ones(s, dtype=torch.int64)) for s in shapes]


def photos(*shapes: tuple[int, int, int]) -> Calls:
    return [(torch.randn(batch, 3, height, width),) for batch, height, width in shapes]


def bert(**sizes: int) -> torch.nn.Module:
    return transformers.BertModel(transformers.BertConfig(**sizes))


PHOTOS = (1, 224, 224), (1, 320, 416)
MODELS: dict[str, Callable[[], tuple[torch.nn.Module, Calls]]] = {
    "minilm": lambda: (
        bert(hidden_size=384, num_hidden_layers=6, intermediate_size=1536),
        sentences((1, 12), (1, 64), (1, 256)),
    ),
    "bert": lambda: (bert(), sentences((1, 16), (1, 128))),
    "resnet50": lambda: (timm.create_model("resnet50"), photos(*PHOTOS)),
    "mobilenet": lambda: (timm.create_model("mobilenetv2_100"), photos(*PHOTOS)),
    "convnext": lambda: (timm.create_model("convnext_nano", ls_init_value=0.3), photos(*PHOTOS)),
}


def get_first(result: Any) -> torch.Tensor:  # noqa: ANN401 - a tensor or a model's output.
    return result if torch.is_tensor(result) else result[0]


def prepare(name: str, threads: int) -> tuple[dict[str, Any], Calls]:
    """Returns the engines, compiled and checked against eager mode."""
    module, calls = MODELS[name]()
    module.eval()
    engines = {
        "eager": module,
        # Freezing lets Inductor pack the weights too, though it then misses changes to them.
        "inductor": torch.compile(copy.deepcopy(module), dynamic=True, options={"freezing": True}),
        "dyntensor": torch.compile(
            module, backend="dyntensor", dynamic=True, options={"threads": threads}
        ),
    }
    for inputs in calls:
        want = get_first(module(*inputs))
        for engine in engines.values():
            error = (get_first(engine(*inputs)) - want).norm() / want.norm()
            assert error < 1e-3, f"{name} is off by {error}"
    return engines, calls


def time_passes(engines: dict[str, Any], calls: Calls, rounds: int) -> dict[str, float]:
    """Returns the least milliseconds of a pass over the calls. The engines take turns."""
    best = dict.fromkeys(engines, float("inf"))
    for _ in range(rounds):
        for name, engine in engines.items():
            # The threads of the engine before spin for a while.
            time.sleep(0.05)
            start = time.perf_counter()
            for inputs in calls:
                engine(*inputs)
            best[name] = min(best[name], 1e3 * (time.perf_counter() - start))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"of {', '.join(MODELS)}; by default all")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)
    print(f"{'ms':12}{'DynTensor':>10}{'eager':>10}{'Inductor':>10}   speed-ups")
    for name in args.models or MODELS:
        torch.compiler.reset()
        ms = time_passes(*prepare(name, args.threads), args.rounds)
        ours, eager, inductor = ms["dyntensor"], ms["eager"], ms["inductor"]
        times = f"{ours:10.1f}{eager:10.1f}{inductor:10.1f}"
        print(f"{name:12}{times}{eager / ours:7.2f}x{inductor / ours:7.2f}x", flush=True)


if __name__ == "__main__":
    main()
