"""Writes the rows of the table in Schemas.cpp, from the `onnx` package that the project pins."""

import sys
from pathlib import Path

from onnx import defs


def format_row(schema: defs.OpSchema) -> str:
    inputs = f"{{{schema.min_input}, {schema.max_input}}}"
    outputs = f"{{{schema.min_output}, {schema.max_output}}}"
    attributes = ", ".join(sorted(schema.attributes))
    return f'{{"{schema.name}", {schema.since_version}, {inputs}, {outputs}, "{attributes}"}},\n'


schemas = [schema for schema in defs.get_all_schemas_with_history() if not schema.domain]
schemas.sort(key=lambda schema: (schema.name, schema.since_version))
Path(sys.argv[1]).write_text("".join(map(format_row, schemas)))
