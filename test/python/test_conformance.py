"""A slice of the ONNX standard's node tests. `./dev conformance` runs them all."""

import itertools
import re

import conformance
import onnx

NEWEST_OPSETS = 27


def is_new(case):
    graph, opset = case.model.graph, case.model.opset_import[0].version
    return opset >= NEWEST_OPSETS and (
        onnx.defs.get_schema(graph.node[0].op_type, opset).since_version >= NEWEST_OPSETS
    )


def test_a_slice_of_the_standard():
    cases = [case for case in conformance.collect_cases() if "expanded" not in case.name]
    attention = [case for case in cases if re.match("test_attention", case.name)]
    new = [case for case in cases if is_new(case)]
    chosen = [*attention[::4], *new[::6]]
    assert len(chosen) > 30
    forms = itertools.cycle(conformance.FORMS)
    assert {conformance.judge(case, next(forms)) for case in chosen} == {"pass"}
