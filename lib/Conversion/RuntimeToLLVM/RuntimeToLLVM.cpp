//===- RuntimeToLLVM.cpp --------------------------------------------------===//
//
// Lowers a whole module to the LLVM dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/ElementTypes.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/Dyn/Size.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "RuntimeBuilder.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CONVERTRUNTIMETOLLVMPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static_assert(kMaxSize == dyntensor::kMaxAxisSize);

/// Adds the function that unpacks a closure and calls `kernel`, which by then
/// takes each memref as the fields of its descriptor.
static void buildKernelEntry(func::FuncOp kernel,
                             const LLVMTypeConverter &converter,
                             RuntimeModule &module) {
  OpBuilder builder(kernel);
  Location loc = kernel.getLoc();
  RuntimeBuilder runtime(builder, loc, module);
  Type pointer = runtime.getPointerType();
  Type word = builder.getI64Type();
  auto type = LLVM::LLVMFunctionType::get(
      LLVM::LLVMVoidType::get(builder.getContext()), {pointer, word, word});
  auto entry = LLVM::LLVMFuncOp::create(builder, loc,
                                        getKernelEntryName(kernel.getName()),
                                        type, LLVM::Linkage::Internal);
  Block *body = entry.addEntryBlock(builder);
  builder.setInsertionPointToEnd(body);

  SmallVector<Value> arguments;
  for (auto [index, argumentType] :
       llvm::enumerate(kernel.getArgumentTypes().drop_back(2))) {
    bool isMemRef = isa<MemRefType>(argumentType);
    Value address = runtime.getWordAddress(body->getArgument(0),
                                           static_cast<int64_t>(index));
    Value value = LLVM::LoadOp::create(
        builder, loc, isMemRef ? pointer : converter.convertType(argumentType),
        address);
    arguments.push_back(value);
    // The aligned pointer, the offset, a size that nothing reads, and the
    // stride.
    if (isMemRef)
      arguments.append(
          {value, runtime.getWord(0), runtime.getWord(0), runtime.getWord(1)});
  }
  llvm::append_range(arguments, body->getArguments().drop_front());
  LLVM::CallOp::create(builder, loc, TypeRange(), kernel.getName(), arguments);
  LLVM::ReturnOp::create(builder, loc, ValueRange());
}

/// Reports tensors that the runtime cannot represent.
static LogicalResult checkTensorTypes(Operation *op) {
  // Upstream's patterns would take the struct of a tensor for a vector.
  bool isArithmetic =
      op->hasTrait<mlir::OpTrait::Elementwise>() &&
      !(isa<arith::SelectOp>(op) && op->getOperand(0).getType().isInteger(1));
  if (isArithmetic &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
    return op->emitOpError("on tensors must be lowered to a kernel first");
  SmallVector<Type> types(op->getResultTypes());
  if (auto function = dyn_cast<func::FuncOp>(op))
    llvm::append_range(types, function.getArgumentTypes());
  for (Type type : types) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (tensor &&
        (!getRuntimeType(tensor.getElementType()) || tensor.getEncoding()))
      return op->emitError("tensors of type ")
             << tensor << " are not supported";
    if (tensor && tensor.getRank() > dyntensor::kMaxRank)
      return op->emitError("a tensor of rank ")
             << tensor.getRank() << " is above the limit of "
             << dyntensor::kMaxRank;
  }
  return success();
}

/// An assertion would abort the process, so it becomes a check.
static void replaceAssertion(cf::AssertOp op) {
  OpBuilder builder(op);
  dynrt::CheckOp::create(builder, op.getLoc(), op.getArg(), op.getMsg(),
                         ValueRange());
  op.erase();
}

/// Checks and polls split their blocks, and the conversion would record the
/// move of each op that follows. Ending the blocks beforehand, from the back,
/// moves each op once.
static void endBlocksAfterBranchingOps(func::FuncOp function) {
  SmallVector<Operation *> branching;
  for (Operation &op : function.getBody().getOps())
    if (isa<dynrt::CheckOp, dynrt::PollOp>(op))
      branching.push_back(&op);
  for (Operation *op : llvm::reverse(branching)) {
    Block *rest = op->getBlock()->splitBlock(op->getNextNode());
    auto builder = OpBuilder::atBlockEnd(op->getBlock());
    LLVM::BrOp::create(builder, op->getLoc(), rest);
  }
}

namespace {
struct ConvertRuntimeToLLVMPass final
    : dyn::impl::ConvertRuntimeToLLVMPassBase<ConvertRuntimeToLLVMPass> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    ModuleOp root = getOperation();
    if (root.walk(
                [](Operation *op) { return WalkResult(checkTensorTypes(op)); })
            .wasInterrupted())
      return signalPassFailure();
    root.walk(replaceAssertion);
    root->removeAttr(kernel::TargetAttr::kName);

    LLVMTypeConverter converter(context);
    Type pointer = LLVM::LLVMPointerType::get(context);
    converter.addConversion(RuntimeBuilder::getTensorStruct);
    converter.addConversion([=](UnrankedTensorType) { return pointer; });
    converter.addConversion([=](ArrayType) { return pointer; });

    RuntimeModule module(root);
    for (auto function : root.getOps<func::FuncOp>()) {
      endBlocksAfterBranchingOps(function);
      if (function.isPrivate() && !function.isExternal())
        function->setAttr(
            "llvm.linkage",
            LLVM::LinkageAttr::get(context, LLVM::Linkage::Internal));
      if (function->removeAttr(dynrt::kKernelAttrName))
        buildKernelEntry(function, converter, module);
    }

    RewritePatternSet patterns(context);
    populateTensorToLLVMPatterns(converter, module, patterns);
    populateCallsToLLVMPatterns(converter, module, patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    index::populateIndexToLLVMConversionPatterns(converter, patterns);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns);
    populateMathToLibmConversionPatterns(patterns, /*benefit=*/0);
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
    populateVectorToLLVMConversionPatterns(converter, patterns);

    LLVMConversionTarget target(*context);
    target.addLegalOp<ModuleOp>();
    if (failed(applyFullConversion(root, target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
