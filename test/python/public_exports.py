"""Exports trained PyTorch models to ONNX, with their sizes left open."""

import torch
import transformers
from torch.export import Dim


class Outputs(torch.nn.Module):
    """Gives a model positional inputs, and a tuple of some of its outputs."""

    def __init__(self, model, inputs, outputs):
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *values):
        results = self.model(**dict(zip(self.inputs, values, strict=True)))
        return tuple(results[name] for name in self.outputs)


def export(model, examples, open_axes, outputs, path):
    """The weights go to a second file, as external data."""
    torch.onnx.export(
        Outputs(model, list(examples), outputs).eval(),
        tuple(examples.values()),
        path,
        input_names=list(examples),
        output_names=outputs,
        dynamic_shapes=(tuple(dict.fromkeys(axes, Dim.DYNAMIC) for axes in open_axes),),
        verbose=False,
    )


def export_detr(path):
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    examples = {"pixel_values": torch.randn(2, 3, 224, 288)}
    export(model, examples, [(0, 2, 3)], ["logits", "pred_boxes"], path)


def export_whisper(path):
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    model.config.use_cache = False
    examples = {
        "input_features": torch.randn(2, 80, 3000),
        "decoder_input_ids": torch.randint(50000, (2, 5)),
    }
    export(model, examples, [(0,), (0, 1)], ["logits"], path)
