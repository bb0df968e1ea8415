"""Compares trained public models with ONNX Runtime, at several sizes.

These tests download about 900 MB, so they run only if DYNTENSOR_PUBLIC_MODELS names a folder for
the exports. They need the packages in requirements-public-models.txt.
"""

import os
import subprocess
import sys
from pathlib import Path

import dyntensor
import numpy as np
import onnxruntime
import pytest
from support import assert_same, random

FOLDER = os.environ.get("DYNTENSOR_PUBLIC_MODELS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="DYNTENSOR_PUBLIC_MODELS is not set")


def download(repository, name):
    import huggingface_hub  # noqa: PLC0415 - optional.

    return huggingface_hub.hf_hub_download(repository, name)


def export(name):
    path = Path(FOLDER) / f"{name}.onnx"
    if not path.exists():
        import public_exports  # noqa: PLC0415 - optional.

        path.parent.mkdir(parents=True, exist_ok=True)
        getattr(public_exports, f"export_{name}")(path)
    return path


def assert_verifies(path, input_sets, tolerance=1e-4):
    """The tolerance is relative to the largest value of each output."""
    compiled = dyntensor.compile(path)
    session = onnxruntime.InferenceSession(path)
    for inputs in input_sets:
        got = compiled.run(inputs)
        for output, want in zip(session.get_outputs(), session.run(None, inputs), strict=True):
            assert_same(got[output.name], want, rtol=0, atol=tolerance * abs(want).max())
            error = abs(got[output.name] - want).max() / abs(want).max()
            print(f"{output.name} {want.shape}: {error:.1e}")


def tokens(limit, *shape):
    return np.random.default_rng(shape).integers(1, limit, shape)


def sentences(batch, length):
    """Each sentence is one token shorter than the one before."""
    mask = np.arange(length) < length - np.arange(batch)[:, None]
    return {
        "input_ids": tokens(30000, batch, length),
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }


def test_minilm():
    path = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    assert_verifies(path, [sentences(1, 1), sentences(3, 17), sentences(2, 256)])


def test_piper_voice():
    path = download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    phrases = [
        {
            "input": tokens(130, 1, length),
            "input_lengths": np.int64([length]),
            # The noise of the sound, the tempo, and the noise of the durations.
            "scales": np.float32([0, tempo, 0]),
        }
        for length, tempo in [(1, 1), (12, 1.5), (61, 1)]
    ]
    assert_verifies(path, phrases, tolerance=1e-3)


def test_detr():
    shapes = [(1, 3, 224, 224), (2, 3, 97, 161), (1, 3, 480, 640)]
    images = [{"pixel_values": random(*shape)} for shape in shapes]
    assert_verifies(export("detr"), images, tolerance=1e-3)


def test_whisper():
    recordings = [
        {"input_features": random(n, 80, 3000), "decoder_input_ids": tokens(50000, n, length)}
        for n, length in [(1, 1), (2, 7), (1, 40)]
    ]
    assert_verifies(export("whisper"), recordings, tolerance=1e-3)


def test_the_example_generates_what_transformers_does():
    import transformers  # noqa: PLC0415 - optional.

    name, question = "HuggingFaceTB/SmolLM2-135M-Instruct", "Name three rivers."
    example = Path(__file__).parents[2] / "examples/generate_text.py"
    Path(FOLDER).mkdir(parents=True, exist_ok=True)
    command = [sys.executable, example, question, "--tokens=30", f"--folder={FOLDER}"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    chat = [{"role": "user", "content": question}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    tokens = model.generate(**prompt, max_new_tokens=30, do_sample=False)[0]
    answer = tokenizer.decode(tokens[prompt["input_ids"].shape[1] :], skip_special_tokens=True)
    assert printed == answer + "\n"
