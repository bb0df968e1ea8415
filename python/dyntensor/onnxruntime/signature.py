"""Describes a model as ONNX Runtime does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, TypeAlias

from dyntensor.onnxruntime.values import spell_type

if TYPE_CHECKING:
    from dyntensor.model import Model
    from dyntensor.values import ValueInfo

Shape: TypeAlias = list[int | str | None]


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A dynamic size is its name, or None."""

    name: str
    type: str
    shape: Shape

    @classmethod
    def from_info(cls, info: ValueInfo, declared: Shape | None = None) -> NodeArg:
        spelling = spell_type(info.dtype, info.is_list)
        spelling = f"optional({spelling})" if info.is_optional else spelling
        return cls(info.name, spelling, [] if info.is_list else _merge_shapes(info, declared))

    def with_sizes(self, sizes: Mapping[str, int]) -> NodeArg:
        shape = [sizes.get(size, size) if isinstance(size, str) else size for size in self.shape]
        return NodeArg(self.name, self.type, shape)


def _merge_shapes(info: ValueInfo, declared: Shape | None) -> Shape:
    """Applications read what the model's author has declared, which may say more than we know."""
    if info.shape is None:
        return declared or []
    if declared is None:
        declared = [name or None for name in info.axis_names]
    if len(declared) != len(info.shape):
        return []
    return [
        said if size is None else None if isinstance(said, int) and said != size else size
        for size, said in zip(info.shape, declared, strict=True)
    ]


@dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]
    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 2**63 - 1


def describe(model: Model) -> tuple[list[NodeArg], list[NodeArg], ModelMetadata]:
    declared = model.declarations
    shapes = declared.get("output_shapes", {})
    known = {
        each.name: declared[each.name] for each in fields(ModelMetadata) if each.name in declared
    }
    return (
        [NodeArg.from_info(info) for info in model.inputs],
        [NodeArg.from_info(info, shapes.get(info.name)) for info in model.outputs],
        ModelMetadata(model.metadata, **known),
    )
