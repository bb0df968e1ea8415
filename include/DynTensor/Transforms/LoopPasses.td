//===- LoopPasses.td ------------------------------------------------------===//
//
// Passes that optimise loops and tensor arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_LOOPPASSES_TD
#define DYNTENSOR_TRANSFORMS_LOOPPASSES_TD

include "mlir/Pass/PassBase.td"

class LoopPass<string name> : Pass<name> {
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def InferArrayTypesPass : LoopPass<"dyn-infer-array-types"> {
  let summary = "Infers the item types and the lengths of arrays";
  let description = [{
    An array gets the most static item type that admits all that is written to
    it, through loops and branches. Where its length is constant, so is the size
    of its join. Signatures are kept: a refined value is cast back.

    Example: `test/Transforms/Loops/infer-array-types.mlir`.
  }];
}

def CarryScalarsPass : LoopPass<"dyn-carry-scalars"> {
  let summary = "Lets loops carry scalars in the place of tensors of one element";
  let description = [{
    Applies where a step makes the tensor from a scalar, as for the counters and
    flags of an ONNX loop.

    Example: `test/Transforms/Loops/carry-scalars.mlir`.
  }];
}

def WhileToForPass : LoopPass<"dyn-while-to-for"> {
  let summary = "Turns `scf.while` loops that only count into `scf.for`";
  let description = [{
    The condition must be that a counter is below a bound, and otherwise only of
    flags. A flag must stay true once the loop runs, or say whether another
    counter is still below a bound.

    Example: `test/Transforms/Loops/while-to-for.mlir`.
  }];
}

def HoistInvariantsPass : LoopPass<"dyn-hoist-invariants"> {
  let summary = "Moves what is the same on every step out of loops";
  let description = [{
    An op that can fail moves too, under a test that the loop has a first step,
    and never ahead of an effect or of anything that may not end. A pure call
    that may not end does not pass an op that can fail either.

    Example: `test/Transforms/Loops/hoist-invariants.mlir`.
  }];
}

def ReserveArraysPass : LoopPass<"dyn-reserve-arrays"> {
  let summary = "Packs the arrays that a loop fills only for them to be joined";
  let description = [{
    Puts `dyn.array_reserve` before the loop, with the number of items if the
    trip count gives it.

    Example: `test/Transforms/Loops/reserve-arrays.mlir`.
  }];
}

def GrowInPlacePass : LoopPass<"dyn-grow-in-place"> {
  let summary = "Appends in place to tensors that a loop grows by concatenation";
  let description = [{
    The loop carries the tensor with the growing axis first, and `dyn.extend`
    takes the place of `dyn.concat`. Other users get it transposed back, which
    fuses into their kernels.

    Example: `test/Transforms/Loops/grow-in-place.mlir`.
  }];
}

def GrowStatePass : Pass<"dyn-grow-state"> {
  let summary = "Appends in place to inputs that a model returns, grown by concatenation";
  let description = [{
    A stream passes such a result back in, with room on the growing axis. The
    tensor becomes a *store*, which includes that room, and a length. Kernels
    read a view of the store, and any other user gets it without the room. In a
    plain run there is no room, and that takes no copy.

    Runs on the entry point of `dyn-emit-entry-point`, once the model is inlined
    there and its accesses are checked.

    Example: `test/Transforms/Loops/grow-state.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def GuardLoopsPass : Pass<"dyn-guard-loops"> {
  let summary = "Gives loops that change a shape a form that upstream's passes keep right";
  let description = [{
    Upstream's canonicalizer takes an `scf.for` to keep the shapes that it
    starts with. So one that is not proven to goes into an `scf.while` that runs
    once, and hides how its tensors start.

    Upstream's bufferization copies in each step of an `scf.while` all that may
    have grown. So one that carries an array runs its steps in an inner
    `scf.for`, twice as many each time.

    Example: `test/Transforms/Loops/guard-loops.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def BatchProjectionsPass : LoopPass<"dyn-batch-projections"> {
  let summary = "Multiplies the inputs of many steps by their weights at once";
  let description = [{
    A matrix product that depends on a loop's counter, but on nothing that the
    loop carries, is computed for a chunk of steps ahead of them. Chunks keep
    the extra memory bounded however long the loop is. A product of the input
    and the state, concatenated, is first split in two, which changes rounding.
    Invariants must have been hoisted.

    Example: `test/Transforms/Loops/batch-projections.mlir`.
  }];
  let options = [
    Option<"chunkElements", "chunk-elements", "int64_t", "1 << 17",
           "The most elements of a batched tensor, unless one step has more">
  ];
}

#endif // DYNTENSOR_TRANSFORMS_LOOPPASSES_TD
