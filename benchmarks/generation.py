"""Times a stream that reads a prompt and then makes tokens, beside onnxruntime-genai.

The model's folder comes from `python -m onnxruntime_genai.models.builder`.
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import dyntensor
import numpy as np
import onnxruntime_genai as genai

NEW_TOKENS = 64
ROUNDS = 3

#: Appends tokens to a text, and returns the likeliest next one.
Continuation = Callable[[list[int]], int]


def continue_in_stream(stream: dyntensor.Stream) -> Continuation:
    text: list[int] = []

    def append(tokens: list[int]) -> int:
        text.extend(tokens)
        mask = np.ones((1, len(text)), np.int64)
        logits = stream.run({"input_ids": np.array([tokens]), "attention_mask": mask})["logits"]
        return int(logits[0, -1].argmax())

    return append


def continue_in_genai(model: Any, length: int) -> Continuation:  # noqa: ANN401 - it has no types.
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(max_length=length + NEW_TOKENS + 1)
    generator = genai.Generator(model, parameters)

    def append(tokens: list[int]) -> int:
        generator.append_tokens(tokens)
        return int(generator.get_logits().argmax())

    return append


def count_rates(append: Continuation, length: int) -> tuple[float, float]:
    """Returns the tokens a second in a prompt of that length, and after it."""
    start = time.perf_counter()
    token = append([1000 + position % 50 for position in range(length)])
    read = time.perf_counter()
    for _ in range(NEW_TOKENS):
        token = append([token])
    return length / (read - start), NEW_TOKENS / (time.perf_counter() - read)


def measure_bandwidth(threads: int) -> float:
    """Returns the bytes a second that the threads read from memory."""
    shares = np.ones((threads, (1 << 28) // threads), np.int32)
    with ThreadPoolExecutor(threads) as pool:
        return shares.nbytes / min(timeit.repeat(lambda: list(pool.map(np.max, shares)), number=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    model = dyntensor.compile(args.folder / "model.onnx", threads=args.threads)
    with tempfile.TemporaryDirectory() as scratch:
        model.save(library := Path(scratch) / "model.so")
        weight_bytes = library.stat().st_size
    decoder = json.loads((args.folder / "genai_config.json").read_text())["model"]["decoder"]
    nothing = np.empty((1, decoder["num_key_value_heads"], 0, decoder["head_size"]), np.float32)
    carry = {
        decoder["outputs"][f"present_{kind}_names"] % layer: (
            decoder["inputs"][f"past_{kind}_names"] % layer
        )
        for kind in ("key", "value")
        for layer in range(decoder["num_hidden_layers"])
    }
    config = genai.Config(str(args.folder))
    session = {"session_options": {"intra_op_num_threads": args.threads}}
    config.overlay(json.dumps({"model": {"decoder": session}}))
    peer = genai.Model(config)

    bandwidth = measure_bandwidth(args.threads)
    print(f"Memory gives {bandwidth / 1e9:.0f} GB/s. Tokens a second, ours and the peer's:")
    for length in 100, 2000:
        rates = []
        for _ in range(ROUNDS):
            stream = model.stream(carry, dict.fromkeys(carry.values(), nothing))
            engines = continue_in_stream(stream), continue_in_genai(peer, length)
            rates.append([count_rates(engine, length) for engine in engines])
        prompt, new = np.max(rates, axis=0).T
        step_bytes = weight_bytes + sum(value.nbytes for value in stream.state.values())
        print(
            f"{length:5} tokens: prompt {prompt.round()}, new {new.round()}, "
            f"{new[0] * step_bytes / bandwidth:.0%} of the bandwidth"
        )


if __name__ == "__main__":
    main()
