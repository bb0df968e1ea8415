//===- KernelBase.td ------------------------------------------------------===//
//
// The kernel dialect, and the attributes that hold its decisions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_KERNEL_KERNELBASE_TD
#define DYNTENSOR_DIALECT_KERNEL_KERNELBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::mlir::dyn::kernel";
  let summary = "Formulas for tensors, and how to run them";
  let description = [{
    The dialect of the code generator, between linalg and vectors. It is
    internal: its syntax may change in any release.

    | Attribute | On | Holds |
    |---|---|---|
    | `kernel.target` | A module | The `#kernel.target` of its kernels |
    | `kernel.schedule` | A formula, or the `scf.parallel` that it becomes | A `#kernel.schedule` |
    | `kernel.quantizable` | A contraction, or the linalg op that becomes one | Nothing. It stands for `dyn.may_quantize` |
    | `kernel.unrolled` | A formula, or the linalg op that becomes one | Short static axes whose elements share their work, and so are computed together |
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
  
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

class Kernel_Attr<string name, string attrMnemonic>
    : AttrDef<Kernel_Dialect, name> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Kernel_TargetAttr : Kernel_Attr<"Target", "target"> {
  let summary = "What the cost model knows of a CPU";
  let description = [{
    `masks` says that masks have registers of their own, and that masked stores
    are fast. `cache_bytes` is the size of a core's second cache. `dots` names
    the micro-kernels for narrow integers that the CPU can run.

    ```mlir
    #kernel.target<vector_bits = 256, registers = 16, masks = false,
                   cache_bytes = 524288, dots = ["pmaddwd"]>
    ```
  }];
  let parameters = (ins "int64_t":$vector_bits, "int64_t":$registers,
                        "bool":$masks, "int64_t":$cache_bytes,
                        OptionalParameter<"::mlir::ArrayAttr">:$dots);
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kName = "kernel.target";
  }];
}

def Kernel_ScheduleAttr : Kernel_Attr<"Schedule", "schedule"> {
  let summary = "How a kernel is cut into tasks and register tiles";
  let description = [{
    The innermost axis holds the columns. A tile is `vectors` vectors of `lanes`
    columns wide; with one lane, elements are computed one at a time. Tiles run
    down `row_axis` at the first of `heights`, and the others take the rows that
    are left. A task is `task_tiles` tiles tall and `task_columns` wide, where 0
    stands for all. Unless `prefetch` is 0, panels are asked for that many bytes
    ahead, and the tiles of a task share out the asking for the next panel.

    ```mlir
    #kernel.schedule<lanes = 16, vectors = 4, row_axis = 0,
                     heights = [6, 2, 1], task_tiles = 8, task_columns = 64>
    ```
  }];
  let parameters = (ins "int64_t":$lanes, "int64_t":$vectors,
                        OptionalParameter<"std::optional<unsigned>">:$row_axis,
                        "::mlir::DenseI64ArrayAttr":$heights,
                        DefaultValuedParameter<"int64_t", "0">:$task_tiles,
                        DefaultValuedParameter<"int64_t", "0">:$task_columns,
                        DefaultValuedParameter<"int64_t", "0">:$prefetch);
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kName = "kernel.schedule";

    /// Returns the width of a tile.
    int64_t getColumns() const { return getLanes() * getVectors(); }
    int64_t getHeight() const { return getHeights()[0]; }
  }];
}

def Kernel_AttentionScheduleAttr
    : Kernel_Attr<"AttentionSchedule", "attention_schedule"> {
  let summary = "How an attention is cut into tasks and register tiles";
  let description = [{
    The *rows* of a group are the queries of all its heads. Many rows lie across
    the lanes. A tile is then `vectors` vectors of them by `height` keys, a task
    is up to `task_tiles` tiles of rows, and the softmax advances by `block` keys.

    With up to `few_rows` rows, features lie across the lanes instead. A task is
    then `block` keys, which it reads for `pass_rows` rows at a time.

    ```mlir
    #kernel.attention_schedule<lanes = 16, vectors = 3, height = 8, block = 64,
                               task_tiles = 4, few_rows = 8, pass_rows = 3>
    ```
  }];
  let parameters = (ins "int64_t":$lanes, "int64_t":$vectors, "int64_t":$height,
                        "int64_t":$block, "int64_t":$task_tiles,
                        "int64_t":$few_rows, "int64_t":$pass_rows);
  let extraClassDeclaration = [{
    /// The height of a tile of one vector, which every other height divides.
    static constexpr int64_t kMaxHeight = 8;
  }];
}

#endif // DYNTENSOR_DIALECT_KERNEL_KERNELBASE_TD
