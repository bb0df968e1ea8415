"""Runs the output of `dyn-to-upstream` with stock tools, against our own back end."""

import re

import dyntensor
import numpy as np
import pytest
from stock_tools import StockProgram
from support import assert_same, random

TYPES = """
!v = tensor<?xf32>
!m = tensor<?x?xf32>
!t = tensor<?x?x?xf32>
!iv = tensor<?xi64>
!im = tensor<?x?xi64>
!um = tensor<?x?xui8>
!rows = !dyn.array<tensor<?xf32>>
!blocks = !dyn.array<tensor<?x?xf32>>
"""
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(3))


@pytest.fixture(params=[[], ["--canonicalize", "--cse"]], ids=["plain", "canonicalized"])
def compare(request, tmp_path):
    def check(parameters, body, results, input_sets):
        types = ", ".join(results.values())
        text = f"""{TYPES} func.func @main({parameters}) -> ({types}) {{
          {CONSTANTS} {body}
          return {", ".join(results)} : {types}
        }}"""
        ours = dyntensor.compile(text)
        stock = StockProgram(text, tmp_path, *request.param)
        assert not re.search(r"\bdyn(rt)?\.|unrealized", stock.upstream)
        for arguments in input_sets:
            want = list(ours.run({f"arg{i}": each for i, each in enumerate(arguments)}).values())
            assert_same(stock.run(arguments, want), want)

    return check


def with_ties(*shape):
    values = random(*shape).round()
    values.flat[2::7] = np.nan
    return values


def ints(*values):
    return np.array(values, np.int64)


def test_selections(compare):
    body = """
      %a, %ai = dyn.dynamic_topk %x, %k axis 0 : !m -> !m, !im
      %u = dyn.cast %x : !m -> !um
      %b, %bi = dyn.dynamic_topk %u, %k axis 0 smallest : !um -> !um, !im
      %mask = dyn.cast %x : !m -> tensor<?x?xi1>
      %at = dyn.nonzero %mask : tensor<?x?xi1> -> tensor<2x?xi64>
      %f, %i, %n = dyn.unique %x sorted : !m -> !iv, !iv, !iv
      %uf, %ui, %un = dyn.unique %u : !um -> !iv, !iv, !iv"""
    results = {"%a": "!m", "%ai": "!im", "%b": "!um", "%bi": "!im", "%at": "tensor<2x?xi64>"}
    results |= dict.fromkeys(["%f", "%i", "%n", "%uf", "%ui", "%un"], "!iv")
    sizes = [(40, 2, 40), (37, 1, 5), (1, 3, 1), (2, 1, 2), (0, 2, 0), (3, 0, 2), (9, 4, 0)]
    compare("%x: !m, %k: index", body, results, [(with_ties(n, m), k) for n, m, k in sizes])


def test_non_maximum_suppression(compare):
    body = """
      %iou = arith.constant 0.2 : f32
      %least = arith.constant -0.5 : f32
      %a = dyn.nms %boxes, %scores limit %k iou_threshold %iou : !t, !t -> tensor<?x3xi64>
      %sides = dyn.abs %boxes : !t -> !t
      %b = dyn.nms %sides, %scores limit %k iou_threshold %iou score_threshold %least centered
          labels(%labels : !im) : !t, !t -> tensor<?x3xi64>"""
    sizes = [(2, 3, 50, 100), (1, 2, 30, 4), (1, 1, 1, 1), (1, 2, 0, 3), (1, 1, 5, -1)]
    compare(
        "%boxes: !t, %scores: !t, %labels: !im, %k: index",
        body,
        dict.fromkeys(["%a", "%b"], "tensor<?x3xi64>"),
        [
            (random(b, n, 4), with_ties(b, c, n), random(b, n, dtype=np.int64), k)
            for b, c, n, k in sizes
        ],
    )


def test_scans_scatters_and_determinants(compare):
    body = """
      %a = dyn.scan sum %x axis 1 exclusive reverse : !t -> !t
      %b = dyn.scan max %x axis 0 : !t -> !t
      %d = dyn.det %x : !t -> !v
      %rows = dyn.gather %b[%i] axis 0 : !t, !iv -> !t
      %put = dyn.scatter_nd %x[%i], %rows : !t, !iv, !t -> !t
      %sum = dyn.scatter_nd %a[%i], %rows combine sum : !t, !iv, !t -> !t"""
    singular = random(2, 3, 3)
    singular[0, :, 0] = 0
    compare(
        "%x: !t, %i: !iv",
        body,
        {"%a": "!t", "%b": "!t", "%d": "!v", "%put": "!t", "%sum": "!t"},
        [
            (random(4, 5, 5), ints(1, -1, 1)),
            (singular, ints(0)),
            (random(1, 1, 1), ints()),
            (random(2, 0, 0), ints(1)),
        ],
    )


def test_arrays(compare):
    body = """
      %rows = dyn.array_unstack %x axis 0 : !m -> !rows
      %last = dyn.array_read %rows[%at] : !rows
      %long = dyn.concat %last, %last axis 0 : !v, !v -> !v
      %a = dyn.array_insert %rows[%at], %long : !rows
      %b = dyn.array_write %a[%c1], %long : !rows
      %c = dyn.array_write %b[%c1], %last : !rows
      %d = dyn.array_erase %c[%c0] : !rows
      %edited = dyn.array_concat %d axis 0 : !rows -> !v
      %older = dyn.array_concat %b axis 0 : !rows -> !v
      %columns = dyn.array_stack %rows axis 1 : !rows -> !m
      %picked = dyn.array_gather %rows[%i] : !rows, !iv -> !m
      %twice = dyn.add %picked, %picked : !m, !m -> !m
      %put = dyn.array_scatter %rows[%i], %twice : !rows, !iv, !m
      %scattered = dyn.array_stack %put axis 0 : !rows -> !m
      %two = dyn.constant dense<2> : tensor<i64>
      %pairs = dyn.array_split %x, %two axis 1 : !m, tensor<i64> -> !blocks
      %ended = dyn.array_append %pairs, %x : !blocks
      %joined = dyn.array_concat %ended axis 1 : !blocks -> !m"""
    results = {"%edited": "!v", "%older": "!v"}
    results |= dict.fromkeys(["%columns", "%picked", "%scattered", "%joined"], "!m")
    compare(
        "%x: !m, %i: !iv, %at: index",
        body,
        results,
        [
            (random(4, 5), ints(3, -4, 3), 2),
            (random(1, 1), ints(0), -1),
            (random(2, 0), ints(1), 0),
        ],
    )


def test_loops_that_change_shapes(compare):
    body = """
      %one = dyn.constant dense<1.0> : tensor<1xf32>
      %start = tensor.cast %one : tensor<1xf32> to !v
      %grown = scf.for %i = %c0 to %k step %c1 iter_args(%t = %start) -> !v {
        %next = dyn.concat %t, %x axis 0 : !v, !v -> !v
        scf.yield %next : !v
      }
      %none = dyn.array_create : !rows
      %r:3 = scf.while (%i = %c0, %t = %x, %a = %none) : (index, !v, !rows) -> (index, !v, !rows) {
        %more = arith.cmpi slt, %i, %k : index
        scf.condition(%more) %i, %t, %a : index, !v, !rows
      } do {
      ^bb0(%i: index, %t: !v, %a: !rows):
        %next = dyn.add %t, %x : !v, !v -> !v
        %longer = dyn.array_append %a, %next : !rows
        %j = arith.addi %i, %c1 : index
        scf.yield %j, %next, %longer : index, !v, !rows
      }
      %all = dyn.array_stack %r#2 axis 0 {allow_empty} : !rows -> !m"""
    compare(
        "%x: !v, %k: index",
        body,
        {"%grown": "!v", "%r#1": "!v", "%all": "!m"},
        [(random(n), k) for n, k in [(3, 0), (1, 1), (0, 4), (2, 16), (2, 17), (3, 200)]],
    )


def test_products_windows_and_reshapes(compare):
    body = """
      %p = dyn.matmul %x, %w : !t, !m -> !t
      %flat = dyn.reshape %p to [-1] : !t -> !v
      %n = tensor.dim %flat, %c0 : !v
      %line = dyn.dynamic_reshape %flat to [%c1, %c1, %n] : !v -> !t
      %taps = dyn.constant dense<[[[1.0, 2.0, 4.0]], [[3.0, 0.0, 1.0]]]> : tensor<2x1x3xf32>
      %conv = dyn.conv %line, %taps strides [2] dilations [1] pads [2, 1]
          : !t, tensor<2x1x3xf32> -> !t
      %turned = dyn.transpose %w by [1, 0] : !m -> !m
      %gram = dyn.matmul %turned, %w : !m, !m -> !m"""
    compare(
        "%x: !t, %w: !m",
        body,
        {"%p": "!t", "%conv": "!t", "%gram": "!m"},
        [
            (random(b, m, k), random(k, n))
            for b, m, k, n in [(2, 3, 4, 5), (1, 1, 0, 1), (0, 2, 2, 2)]
        ],
    )
