//===- DetectionPasses.td -------------------------------------------------===//
//
// Passes that rewrite the post-processing of detection models.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_DETECTIONPASSES_TD
#define DYNTENSOR_TRANSFORMS_DETECTIONPASSES_TD

include "mlir/Pass/PassBase.td"

def LimitSelectionsPass : Pass<"dyn-limit-selections"> {
  let summary = "Stops NMS and top-k after the last result that is used";
  let description = [{
    Where only the first `n` rows of `dyn.nms` are used, `n` becomes its limit;
    where only the first `n` of a sort or top-k are, `n` becomes its `k`. The
    uses are followed through `scf.if` and through ops that keep rows apart.
    Requires that `n` can be computed beforehand. Results are unchanged.

    Example: `test/Transforms/Detection/limit-selections.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def LabelNMSPass : Pass<"dyn-label-nms"> {
  let summary = "Makes NMS over boxes that are offset by class class-aware";
  let description = [{
    Where the boxes are `corners + label * stride`, NMS gets the labels, and so
    compares each box with its own class only. That requires whole labels and a
    stride that keeps the classes apart, which is tested at run time; failing
    that, all boxes get one label. The boxes keep their offsets, so that overlaps
    round as before and results are unchanged.

    Example: `test/Transforms/Detection/label-nms.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def ScatterRowsPass : Pass<"dyn-scatter-rows"> {
  let summary = "Makes a scatter whose indices repeat along rows move whole rows";
  let description = [{
    Requires indices that are broadcast along their last axes, to the sizes of
    the updates. Results are unchanged.

    Example: `test/Transforms/Detection/scatter-rows.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

#endif // DYNTENSOR_TRANSFORMS_DETECTIONPASSES_TD
