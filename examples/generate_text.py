"""Answers a question token by token. Needs `pip install torch onnxscript transformers`.

The first run exports one step of the model to ONNX. A stream then keeps the step's cache of keys
and values, and appends to it in place.
"""

import argparse
from pathlib import Path

import dyntensor
import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, DynamicCache


class Step(torch.nn.Module):
    """Takes new tokens and the cache, and gives the next token's logits and the longer cache."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def forward(self, tokens: torch.Tensor, *past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cache = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(tokens, past_key_values=cache, logits_to_keep=1).logits
        return logits, *(each for layer in cache.layers for each in (layer.keys, layer.values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="Why is the sky blue?")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=100, help="the most new tokens")
    parser.add_argument("--folder", type=Path, default=Path(), help="where the export is kept")
    args = parser.parse_args()

    config = AutoConfig.from_pretrained(args.model)
    carry = {f"present{n}": f"past{n}" for n in range(2 * config.num_hidden_layers)}
    cache = np.zeros((1, config.num_key_value_heads, 5, config.head_dim), np.float32)
    path = args.folder / f"{Path(args.model).name}.onnx"
    if not path.exists():
        length = torch.export.Dim.DYNAMIC
        torch.onnx.export(
            Step(args.model).eval(),
            (torch.ones(1, 3, dtype=torch.int64), *(torch.tensor(cache) for _ in carry)),
            path,
            input_names=["tokens", *carry.values()],
            output_names=["logits", *carry],
            dynamic_shapes=({1: length}, ({2: length},) * len(carry)),
            verbose=False,
        )

    stream = dyntensor.compile(path).stream(carry, dict.fromkeys(carry.values(), cache[:, :, :0]))
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    chat = [{"role": "user", "content": args.question}]
    tokens = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    for _ in range(args.tokens):
        tokens = [int(stream.run({"tokens": [tokens]})["logits"].argmax())]
        if tokens == [tokenizer.eos_token_id]:
            break
        print(tokenizer.decode(tokens), end="", flush=True)
    print()


if __name__ == "__main__":
    main()
