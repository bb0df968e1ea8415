//===- AttentionOps.td ----------------------------------------------------===//
//
// Scaled dot-product attention.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_ATTENTIONOPS_TD
#define DYNTENSOR_DIALECT_DYN_ATTENTIONOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

def Dyn_AttentionOp : Dyn_ShapedOp<"attention", [AttrSizedOperandSegments,
    Dyn_SameElementType<["queries", "keys", "values", "result"]>]> {
  let summary = "Averages values, weighted by a softmax of queries times keys";
  let description = [{
    `queries` is `batch... x heads x n x depth`, `keys` is
    `batch... x groups x m x depth` and `values` is `batch... x groups x m x width`.
    Each group serves `heads / groups` neighbouring heads. The result is
    `batch... x heads x n x width`. The score of a query and a key is

    ```
    product = scale * dot(query, key)
    capped  = softcap * tanh(product / softcap)
    score   = (mask ? capped : masked_score) + bias
    ```

    `scale` is `1 / sqrt(depth)` and `masked_score` is minus infinity, unless they
    are given. A query sees only the keys from position `first` up to, but
    without, `end`. A `sink` is the score of one more key, which has no value.

    A key is *hidden* if it lies outside that window, or if the mask or the bias
    makes its score minus infinity. Its product does not count, even if that is
    NaN. Neither is its value sure to be read. The same goes for a key that they
    put at -10^30 or below, unless the query sees no other.

    A query that sees no key gives zeros. With `zero_rows none` it gives NaN, as
    a plain softmax does, unless `m` is 0. With `zero_rows undefined`, every query
    whose weights are NaN gives zeros.

    Requires (C1) queries, keys and values of one rank, 3 or more, (C2) sizes that
    agree as above, (C3) a `bias` and a `mask` that broadcast to the scores,
    `batch... x heads x n x m`, and (C4) a `first`, an `end` and a `sink` that
    broadcast to one column of those. (C5) `bias` and `sink` have the element type
    of the result, and (C6) `softcap` is positive.

    ```mlir
    %0 = dyn.attention %q, %k, %v end(%lengths : tensor<?x1x1x1xi64>) {scale = 0.125}
        : tensor<?x8x?x64xf32>, tensor<?x2x?x64xf32>, tensor<?x2x?x64xf32>
        -> tensor<?x8x?x64xf32>
    ```
  }];
  let arguments = (ins Dyn_FloatTensor:$queries, Dyn_FloatTensor:$keys,
                       Dyn_FloatTensor:$values,
                       Optional<Dyn_BoolTensor>:$mask,
                       Optional<Dyn_FloatTensor>:$bias,
                       Optional<Dyn_IndexTensor>:$first,
                       Optional<Dyn_IndexTensor>:$end,
                       Optional<Dyn_FloatTensor>:$sink,
                       OptionalAttr<F64Attr>:$scale,
                       OptionalAttr<F64Attr>:$softcap,
                       OptionalAttr<F64Attr>:$masked_score,
                       DefaultValuedAttr<Dyn_ZeroRowsAttr, "ZeroRows::Blind">:$zero_rows);
  let results = (outs Dyn_FloatTensor:$result);
  let assemblyFormat = [{
    $queries `,` $keys `,` $values
    oilist(`mask` `(` $mask `:` type($mask) `)`
         | `bias` `(` $bias `:` type($bias) `)`
         | `first` `(` $first `:` type($first) `)`
         | `end` `(` $end `:` type($end) `)`
         | `sink` `(` $sink `:` type($sink) `)`)
    (`zero_rows` $zero_rows^)? attr-dict
    `:` type($queries) `,` type($keys) `,` type($values) `->` type($result)
  }];
}

#endif // DYNTENSOR_DIALECT_DYN_ATTENTIONOPS_TD
