//===- KernelOps.td -------------------------------------------------------===//
//
// Formulas, contractions and the reads of packed operands.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_KERNEL_KERNELOPS_TD
#define DYNTENSOR_DIALECT_KERNEL_KERNELOPS_TD

include "DynTensor/Dialect/Kernel/KernelBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/LoopLikeInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Kernel_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kernel_Dialect, mnemonic, traits>;

def Kernel_FormulaOp : Kernel_Op<"formula", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "A tensor, given by the formula for one element";
  let description = [{
    The body gets an index per axis. It reads with `tensor.extract` at any
    index, and reduces with `kernel.contract` or `scf.for`, so it can take the
    place of any read of the result. It relies on earlier checks, and so is not
    speculatable.

    Requires (C1) a size per dynamic axis, (C2) an index argument per axis, and
    (C3) that the body yields one element.

    ```mlir
    %0 = kernel.formula [%n] {
    ^bb0(%i: index, %j: index):
      %1 = tensor.extract %x[%j, %i] : tensor<8x?xf32>
      kernel.yield %1 : f32
    } : tensor<?x8xf32>
    ```
  }];
  let arguments = (ins Variadic<Index>:$dynamicSizes);
  let results = (outs AnyRankedTensor:$result);
  let regions = (region SizedRegion<1>:$region);
  let builders = [
    OpBuilder<(ins "::llvm::ArrayRef<::mlir::OpFoldResult>":$sizes,
                   "::mlir::Type":$elementType,
                   "::llvm::function_ref<::mlir::Value(::mlir::OpBuilder &, ::mlir::ValueRange)>":$buildElement)>
  ];
  let assemblyFormat = [{
    ` ` `[` $dynamicSizes `]` attr-dict-with-keyword $region `:` type($result)
  }];
  let hasRegionVerifier = 1;
  let hasCanonicalizer = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::OpFoldResult> getSizes();
    ::mlir::Value getIndex(int64_t axis) { return getBody()->getArgument(axis); }
    ::mlir::Value getElement() { return getBody()->back().getOperand(0); }

    /// Returns the last axis whose size is not known to be 1, or -1.
    int64_t getInnermostAxis();

    /// Returns the axes that `kernel.unrolled` lists, but for the innermost.
    ::llvm::ArrayRef<int64_t> getUnrolledAxes();
    bool isUnrolled(int64_t axis) {
      return ::llvm::is_contained(getUnrolledAxes(), axis);
    }

    /// Returns null before one has been chosen.
    ScheduleAttr getSchedule() {
      return (*this)->getAttrOfType<ScheduleAttr>(ScheduleAttr::kName);
    }
  }];
}

def Kernel_ContractOp : Kernel_Op<"contract", [RecursiveMemoryEffects, SingleBlock,
    RecursivelySpeculatable, AllTypesMatch<["init", "result"]>,
    DeclareOpInterfaceMethods<LoopLikeOpInterface, ["getLoopInductionVars",
        "getLoopLowerBounds", "getLoopUpperBounds", "getLoopSteps"]>]> {
  let summary = "A sum of products";
  let description = [{
    Adds to `init` the product of the two factors that the body yields, for each
    position below `sizes`. These are the K axes. An axis of the formula around
    the op is an M or an N axis if only one factor depends on it, and a batch
    axis if both do.

    Factors have the types in which they are stored, and are widened to that of
    the result; a signless integer counts as signed. The products are summed in
    any order, and need not be rounded. With `relaxed`, the arithmetic that
    follows the sum may change its rounding too.

    With a `micro_kernel`, each factor is a word that holds a group of narrow
    numbers, and a step adds the dot product of the two groups.

    Requires (C1) at least one size, (C2) an index argument per size, and (C3)
    two factors that widen to the result's type.

    ```mlir
    %0 = kernel.contract [%depth] from %zero {
    ^bb0(%k: index):
      %a = tensor.extract %x[%i, %k] : tensor<?x?xf32>
      %b = tensor.extract %w[%k, %j] : tensor<?x8xf16>
      kernel.yield %a, %b : f32, f16
    } : f32
    ```
  }];
  let arguments = (ins AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$init,
                       Variadic<Index>:$sizes,
                       UnitAttr:$relaxed, OptionalAttr<StrAttr>:$micro_kernel);
  let results = (outs AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$result);
  let regions = (region SizedRegion<1>:$region);
  let builders = [
    OpBuilder<(ins "::mlir::ValueRange":$sizes, "::mlir::Value":$init,
                   "::llvm::function_ref<std::array<::mlir::Value, 2>(::mlir::OpBuilder &, ::mlir::ValueRange)>":$buildFactors)>
  ];
  let assemblyFormat = [{
    ` ` `[` $sizes `]` `from` $init (`relaxed` $relaxed^)? (`by` $micro_kernel^)?
    attr-dict-with-keyword $region `:` type($result)
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::OperandRange getFactors() { return getBody()->back().getOperands(); }
  }];
}

def Kernel_AttentionOp : Kernel_Op<"attention", [RecursiveMemoryEffects,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    AttrSizedOperandSegments, SingleBlock]> {
  let summary = "An attention whose operands are formulas";
  let description = [{
    Computes a `dyn.attention` in f32, by an online softmax over blocks of keys.
    The body of each region takes an index for each size of `batch`, and then:

    | Region | Takes | Yields |
    |---|---|---|
    | `query` | Head, query, feature | An element, scaled |
    | `key`, `value` | Group, key, feature | An element |
    | `bias` | Head, query, key | A term of the score. If it is -10^30 or less, or a second number is 0, the product is left out |
    | `window` | Head, query | The first key that the query sees and the end of those, both from 0 to `keys` |
    | `sink` | Head, query | A score |

    The result is `batch... x heads x queries x width`. If `interleaved`, heads and
    queries change places. A query gives zeros with `zero_if_blind` if its weights
    sum to 0, and with `zero_if_nan` if they are NaN.

    Once it is outlined, the op has no result. It then works in flat `buffers`,
    which have room for a number of `threads`.

    ```mlir
    %0 = kernel.attention [] heads %h groups %h queries %n keys %m
        {depth = 8 : i64, width = 8 : i64}
    query {
    ^bb0(%head: index, %i: index, %c: index):
      %1 = tensor.extract %q[%head, %i, %c] : tensor<?x?x8xf32>
      kernel.yield %1 : f32
    } key {
    ^bb0(%group: index, %j: index, %c: index):
      %1 = tensor.extract %k[%group, %j, %c] : tensor<?x?x8xf32>
      kernel.yield %1 : f32
    } value {
    ^bb0(%group: index, %j: index, %c: index):
      %1 = tensor.extract %v[%group, %j, %c] : tensor<?x?x8xf32>
      kernel.yield %1 : f32
    } -> tensor<?x?x8xf32>
    ```

    With `relaxed`, nothing magnifies the last bit of the result. With
    `rounds_factors`, both products may round their factors to bfloat16.
  }];
  defvar Features = ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<512>]>;
  let arguments = (ins Variadic<Index>:$batch, Index:$heads, Index:$groups,
                       Index:$queries, Index:$keys,
                       Optional<Index>:$threads, Variadic<AnyMemRef>:$buffers,
                       Features:$depth, Features:$width,
                       OptionalAttr<F32Attr>:$softcap, UnitAttr:$interleaved,
                       UnitAttr:$zero_if_blind, UnitAttr:$zero_if_nan,
                       UnitAttr:$relaxed, UnitAttr:$rounds_factors,
                       OptionalAttr<Kernel_AttentionScheduleAttr>:$schedule);
  let results = (outs Optional<RankedTensorOf<[F32]>>:$result);
  let regions = (region SizedRegion<1>:$query, SizedRegion<1>:$key,
                        SizedRegion<1>:$value, MaxSizedRegion<1>:$bias,
                        MaxSizedRegion<1>:$window, MaxSizedRegion<1>:$sink);
  let assemblyFormat = [{
    ` ` `[` $batch `]` `heads` $heads `groups` $groups `queries` $queries
    `keys` $keys (`threads` $threads^)?
    (`in` `(` $buffers^ `:` type($buffers) `)`)? attr-dict
    `query` $query `key` $key `value` $value (`bias` $bias^)?
    (`window` $window^)? (`sink` $sink^)? (`->` type($result)^)?
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The most features of a key or a value.
    static constexpr int64_t kMaxFeatures = 512;

    /// Beside any key with a larger bias, one with this bias has a weight of 0.
    static constexpr float kHidingBias = -1e30F;

    /// The positions among `buffers`.
    enum Buffer : uint8_t {
      Results, Slots, SlotLocks, PartialResults, FinishedBlocks, NumBuffers
    };

    ::llvm::SmallVector<::mlir::OpFoldResult> getSizes();
  }];
}

def Kernel_YieldOp : Kernel_Op<"yield", [Pure, Terminator,
    ParentOneOf<["FormulaOp", "ContractOp", "AttentionOp"]>]> {
  let summary = "Gives what a formula or a region of one stands for";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

class Kernel_ReadOp<string mnemonic, list<Trait> traits = []>
    : Kernel_Op<mnemonic, !listconcat(traits,
          [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>])> {
  let arguments = (ins AnyTypeOf<[AnyRankedTensor, AnyMemRef]>:$source,
                       Variadic<Index>:$indices);
  let assemblyFormat = "$source `[` $indices `]` attr-dict `:` type($source)";
  let hasVerifier = 1;
}

def Kernel_ReadPanelOp : Kernel_ReadOp<"read_panel", [
    TypesMatchWith<"the result is an element", "source", "result",
                   "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "Reads an element of a packed operand";
  let description = [{
    The source holds one panel for each column of tiles, padded to the tile's
    width. So a vector of such reads needs no mask, and what follows it in
    memory is what the kernel reads next. With `panel_size`, the source holds
    nothing but panels of that many elements.

    ```mlir
    %0 = kernel.read_panel %w[%panel, %k, %column] : tensor<3x100x64xf32>
    ```
  }];
  let arguments = (ins AnyTypeOf<[AnyRankedTensor, AnyMemRef]>:$source,
                       Variadic<Index>:$indices, OptionalAttr<I64Attr>:$panel_size);
  let results = (outs AnyType:$result);
}

def Kernel_ReadWordOp : Kernel_ReadOp<"read_word"> {
  let summary = "Reads a group of narrow numbers as one word";
  let description = [{
    The group starts at `indices`, and runs along the innermost axis.

    ```mlir
    %0 = kernel.read_word %x[%i, %k] : tensor<?x64xui8>
    ```
  }];
  let results = (outs I32:$result);
}

def Kernel_DotOp : Kernel_Op<"dot", [Pure, SameOperandsAndResultType]
    # ElementwiseMappable.traits> {
  let summary = "One step of a micro-kernel";
  let description = [{
    Adds to `sum` the dot product of the groups in two words, which are bit casts
    to its type.

    ```mlir
    %0 = kernel.dot "vpdpbusd" %a, %b, %sum : vector<16xi32>
    ```
  }];
  defvar Words = AnyTypeOf<[I32, F32, FixedVectorOfNonZeroRankOf<[I32, F32]>]>;
  let arguments = (ins StrAttr:$micro_kernel, Words:$lhs, Words:$rhs, Words:$sum);
  let results = (outs Words:$result);
  let assemblyFormat = [{
    $micro_kernel $lhs `,` $rhs `,` $sum attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

#endif // DYNTENSOR_DIALECT_KERNEL_KERNELOPS_TD
