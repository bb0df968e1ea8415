"""Traceable equivalents of those functions of torchvision that branch or loop on data.

Each is named as the function whose place it takes while a module is traced.
"""

from __future__ import annotations

import functools
import itertools
import operator
import sys
from types import CodeType, FunctionType
from typing import Any

import torch
from torch import Tensor

from dyntensor.torch.rewriting import spell_module

# ruff: noqa: ANN401 - `self` is of torchvision's classes, and sizes are symbolic.

_DETECTION = "models.detection"
_SUBSTITUTED = (
    "ops.boxes.batched_nms",
    "ops.poolers._multiscale_roi_align",
    f"{_DETECTION}._utils.BoxCoder.decode",
    f"{_DETECTION}.roi_heads.paste_masks_in_image",
    f"{_DETECTION}.transform._resize_image_and_masks",
    f"{_DETECTION}.transform.GeneralizedRCNNTransform.batch_images",
    f"{_DETECTION}.transform.resize_boxes",
)
#: Above this many coordinates, torchvision suppresses the boxes of each class alone.
_MOST_COORDINATES_AT_ONCE = 4000


def find_substitutes() -> dict[FunctionType, CodeType]:
    codes = {}
    for path in _SUBSTITUTED if "torchvision" in sys.modules else ():
        original = operator.attrgetter(path)(sys.modules["torchvision"])
        call = f"{spell_module(__name__)}.{original.__name__}(*args, **kwargs)"
        codes[original] = eval(
            compile(f"lambda *args, **kwargs: {call}", __file__, "eval")
        ).__code__
    return codes


def is_set_up(owner: object) -> bool:
    """Whether an object's first call sets attributes that are constants from then on."""
    torchvision = sys.modules.get("torchvision")
    return torchvision is not None and isinstance(owner, torchvision.ops.MultiScaleRoIAlign)


def _hide(size: Any, least: int = 1) -> Any:
    """Returns a size of which tracing knows only a bound, and so cannot assume more."""
    if isinstance(size, int):
        return size
    hidden = (
        size if torch.is_tensor(size) else torch.scalar_tensor(size, dtype=torch.int64)
    ).item()
    torch._check(hidden >= least)
    return hidden


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Any:
    """Moves the classes apart. A few boxes move as in torchvision, which rounds overlaps alike."""
    coordinates = boxes.flatten()
    highest = torch.cat([coordinates, boxes.new_full((1,), torch.finfo(boxes.dtype).min)]).max()
    lowest = torch.cat([coordinates, boxes.new_zeros(1)]).min()
    are_many = torch.scalar_tensor(boxes.numel(), dtype=torch.int64) > _MOST_COORDINATES_AT_ONCE
    offsets = idxs.to(boxes) * (highest + 1 - lowest * are_many)
    return torch.ops.torchvision.nms(boxes + offsets[:, None], scores, iou_threshold)


def decode(self: Any, rel_codes: Tensor, boxes: list[Tensor]) -> Any:
    decoded = self.decode_single(rel_codes, torch.cat(boxes))
    return decoded.unflatten(1, (rel_codes.shape[1] // 4, 4))


def _multiscale_roi_align(
    x_filtered: list[Tensor],
    boxes: list[Tensor],
    output_size: tuple[int, int],
    sampling_ratio: int,
    scales: list[float],
    mapper: Any,
) -> Any:
    ops = sys.modules["torchvision.ops"]
    rois = ops.poolers._convert_to_roi_format(boxes)
    if len(x_filtered) == 1:
        return ops.roi_align(x_filtered[0], rois, output_size, scales[0], sampling_ratio)
    levels = mapper(boxes)
    result = x_filtered[0].new_zeros((rois.shape[0], x_filtered[0].shape[1], *output_size))
    for level, (features, scale) in enumerate(zip(x_filtered, scales, strict=True)):
        (chosen,) = torch.where(levels == level)
        result[chosen] = ops.roi_align(features, rois[chosen], output_size, scale, sampling_ratio)
    return result


def _resize_image_and_masks(
    image: Tensor,
    self_min_size: int,
    self_max_size: int,
    target: Any = None,
    fixed_size: Any = None,
) -> tuple[Tensor, None]:
    if target is not None:
        raise NotImplementedError("a detector takes targets only for training")
    sizes: Any = image.shape[-2:]
    if fixed_size is None:
        shorter, longer = torch.sym_min(*sizes), torch.sym_max(*sizes)
        scale = torch.sym_min(self_min_size / shorter, self_max_size / longer)
        sizes = [_hide(torch.sym_int(size * scale)) for size in sizes]
    else:
        sizes = fixed_size[::-1]
    return torch.nn.functional.interpolate(image[None], sizes, mode="bilinear")[0], None


def batch_images(self: Any, images: list[Tensor], size_divisible: int = 32) -> Tensor:
    def get_padded_size(axis: int) -> Any:
        largest = functools.reduce(torch.sym_max, [image.shape[axis] for image in images])
        return _hide((largest + size_divisible - 1) // size_divisible) * size_divisible

    height, width = get_padded_size(1), get_padded_size(2)
    pads = [(0, width - image.shape[2], 0, height - image.shape[1]) for image in images]
    for pad in itertools.chain(*pads):
        torch._check(pad >= 0)
    return torch.stack(list(map(torch.nn.functional.pad, images, pads)))


def resize_boxes(boxes: Tensor, original_size: Any, new_size: Any) -> Tensor:
    height, width = (
        torch.scalar_tensor(new, dtype=torch.float32)
        / torch.scalar_tensor(old, dtype=torch.float32)
        for new, old in zip(new_size, original_size, strict=True)
    )
    return boxes * torch.stack([width, height, width, height])


def _get_stretch(first: Tensor, last: Tensor, source_size: int, size: Any) -> Tensor:
    """Returns for each box the matrix that resizes a line linearly, into its place among `size`."""
    positions = torch.arange(size) - first[:, None]
    scale = source_size / (last - first + 1).clamp(min=1).float()
    source = (scale[:, None] * (positions + 0.5) - 0.5).clamp(0, source_size - 1)
    weights = (1 - (source[:, :, None] - torch.arange(source_size)).abs()).clamp(min=0)
    is_inside = (positions >= 0) & (positions <= (last - first)[:, None])
    return weights * is_inside[:, :, None]


def paste_masks_in_image(masks: Tensor, boxes: Tensor, img_shape: Any, padding: int = 1) -> Tensor:
    """Bilinear resizing is a product from each side, so all masks are done at once."""
    heads = sys.modules[f"torchvision.{_DETECTION}.roi_heads"]
    masks, scale = heads.expand_masks(masks, padding)
    left, top, right, bottom = heads.expand_boxes(boxes, scale).long().unbind(1)
    rows = _get_stretch(top, bottom, masks.shape[2], img_shape[0]).to(masks)
    columns = _get_stretch(left, right, masks.shape[3], img_shape[1]).to(masks)
    return torch.bmm(torch.bmm(rows, masks[:, 0]), columns.transpose(1, 2))[:, None]
