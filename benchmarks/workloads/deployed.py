"""Widely deployed models from the Hugging Face Hub and timm, in float32 and converted."""

from __future__ import annotations

import argparse
import json
import logging
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

import conversions
from writer import Arrays

MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

generator = np.random.default_rng(0)


def noise(*shapes: tuple[int, ...]) -> list[Arrays]:
    return [{"x": generator.standard_normal(shape, np.float32)} for shape in shapes]


def texts(*shapes: tuple[int, int]) -> list[Arrays]:
    """Each row of a batch has two more tokens of padding than the one before."""
    return [
        {
            "input_ids": generator.integers(1000, 28000, (rows, length)),
            "attention_mask": np.int64(np.add.outer(2 * np.arange(rows), range(length)) < length),
        }
        for rows, length in shapes
    ]


def phonemes(length: int) -> Arrays:
    return {
        "input": generator.integers(0, 130, (1, length)),
        "input_lengths": np.int64([length]),
        "scales": np.float32([0, 1, 0]),
    }


def decoder_calls(*lengths: tuple[int, int]) -> list[Arrays]:
    """Takes the numbers of new and of cached tokens. Time does not depend on the cache's values."""
    config = transformers.AutoConfig.from_pretrained(SMOLLM)
    names = [f"{kind}{n}" for n in range(config.num_hidden_layers) for kind in ("key", "value")]
    calls = []
    for new, cached in lengths:
        shape = (1, config.num_key_value_heads, cached, config.head_dim)
        calls.append(
            {
                "input_ids": generator.integers(1000, 5000, (1, new)),
                "attention_mask": np.ones((1, cached + new), np.int64),
                **{name: generator.standard_normal(shape, np.float32) for name in names},
            }
        )
    return calls


class Positional(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self.call(self.model, *tensors)


def export(module: torch.nn.Module, example: Arrays, axes: list[list[int]], path: Path) -> None:
    """`axes` has the dynamic axes of each input."""
    torch.onnx.export(
        module.eval(),
        tuple(torch.from_numpy(array) for array in example.values()),
        input_names=list(example),
        dynamic_shapes=(tuple(dict.fromkeys(each, torch.export.Dim.DYNAMIC) for each in axes),),
        verbose=False,
    ).save(path, external_data=False)


def fetch(repository: str, name: str, path: Path) -> None:
    shutil.copyfile(hf_hub_download(repository, name), path)


def write_classifier(name: str, path: Path, **options: Any) -> None:
    model, [example] = timm.create_model(name, **options), noise((2, 3, 224, 224))
    if not options.get("pretrained"):
        # Without statistics that fit its random weights, a network's activations vanish.
        torch.optim.swa_utils.update_bn([torch.from_numpy(example["x"])], model)
    export(Positional(model, lambda model, x: model(x)), example, [[0, 2, 3]], path)


def write_vit(path: Path) -> None:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    module = Positional(model, lambda model, x: model(x).logits)
    export(module, *noise((2, 3, 224, 224)), [[0]], path)


def write_bert(path: Path) -> None:
    model = transformers.BertForTokenClassification.from_pretrained("dslim/bert-base-NER")
    module = Positional(model, lambda model, *inputs: model(*inputs).logits)
    export(module, *texts((2, 9)), [[0, 1], [0, 1]], path)


def write_whisper(path: Path) -> None:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    module = Positional(model, lambda model, x: model(x).last_hidden_state)
    export(module, *noise((2, 80, 3000)), [[0]], path)


def decode(model: Any, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
    cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
    logits = model(ids, attention_mask=mask, past_key_values=cache, logits_to_keep=1).logits
    return logits, [(layer.keys, layer.values) for layer in cache.layers]


def write_decoder(path: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32)
    [example] = decoder_calls((3, 5))
    axes = [[1 if array.ndim == 2 else 2] for array in example.values()]
    export(Positional(model, decode), example, axes, path)


class Recipe(NamedTuple):
    """`write` takes the path of the `original`'s model, if there is one, and that of its own."""

    write: Callable[..., None]
    make_calls: Callable[[], list[Arrays]]
    original: str | None = None


def queries() -> list[Arrays]:
    calls = texts((1, 12), (8, 64), (2, 256))
    return [call | {"token_type_ids": np.zeros_like(call["input_ids"])} for call in calls]


passages = partial(texts, (1, 16), (1, 128), (2, 320))
photos = partial(noise, (1, 3, 224, 224), (1, 3, 320, 416), (4, 3, 192, 192))
tokens = partial(decoder_calls, (1, 16), (1, 200), (1, 700))
prompts = partial(decoder_calls, (24, 0), (200, 0))

RECIPES = {
    "piper": Recipe(
        partial(fetch, "rhasspy/piper-voices", VOICE), lambda: [phonemes(15), phonemes(90)]
    ),
    "mobilenet": Recipe(partial(write_classifier, "mobilenetv2_100"), photos),
    "resnet50": Recipe(partial(write_classifier, "resnet50.a1_in1k", pretrained=True), photos),
    "convnext": Recipe(partial(write_classifier, "convnext_nano", ls_init_value=0.3), photos),
    "minilm": Recipe(partial(fetch, MINILM, "onnx/model.onnx"), queries),
    "bert": Recipe(write_bert, passages),
    "vit": Recipe(write_vit, partial(noise, (1, 3, 224, 224), (3, 3, 224, 224))),
    "whisper": Recipe(write_whisper, partial(noise, (1, 80, 3000))),
    "llm_token": Recipe(write_decoder, tokens),
    "llm_prompt": Recipe(write_decoder, prompts),
    "bert_int8": Recipe(conversions.to_dynamic_int8, passages, "bert"),
    "minilm_int8": Recipe(partial(fetch, MINILM, "onnx/model_quantized.onnx"), queries),
    "minilm_fp16": Recipe(conversions.to_float16, queries, "minilm"),
    "minilm_fused": Recipe(conversions.to_fused_ops, queries, "minilm"),
    "mobilenet_int8": Recipe(partial(conversions.to_qdq_int8, photos), photos, "mobilenet"),
    "resnet50_int8": Recipe(partial(conversions.to_qdq_int8, photos), photos, "resnet50"),
    "llm_token_int4": Recipe(partial(conversions.to_int4, "QOperator"), tokens, "llm_token"),
    "llm_prompt_int4": Recipe(partial(conversions.to_int4, "QDQ"), prompts, "llm_token"),
}


def write(name: str, root: Path) -> Path:
    """Returns the model's path. A folder that is complete is kept."""
    recipe, folder = RECIPES[name], root / name
    model, spec = folder / "model.onnx", folder / "workload.json"
    if spec.exists():
        return model
    originals = [write(recipe.original, root)] if recipe.original else []
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    recipe.write(*originals, model)
    calls = {f"call_{index}": call for index, call in enumerate(recipe.make_calls())}
    for label, call in calls.items():
        (folder / label).mkdir(exist_ok=True)
        np.savez(folder / label / "inputs.npz", **call)
    spec.write_text(json.dumps({"bench": list(calls)}) + "\n")
    print(f"Wrote {folder}", flush=True)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="folder that receives the workload folders")
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=RECIPES, metavar="NAME")
    parser.epilog = f"The names are {', '.join(RECIPES)}."
    args = parser.parse_args()
    # Importing ONNX Runtime's tools makes every logger verbose.
    logging.disable(logging.INFO)
    torch.set_grad_enabled(False)
    for name in args.only:
        write(name, args.out)


if __name__ == "__main__":
    main()
