//===- LowerCalls.cpp -----------------------------------------------------===//
//
// Lowers calls of kernels and of external functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BufferBuilder.h"
#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "ExternalCalls.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_LOWERCALLSPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns the inputs that the kernel may write, and so must get a copy of.
static llvm::SmallBitVector findWrittenInputs(CallKernelOp call,
                                              PurityAnalysis &analysis) {
  FunctionOpInterface kernel = analysis.getCallee(call);
  if (kernel.isExternal())
    return llvm::SmallBitVector(call.getInputs().size(),
                                analysis.getWorstEffect(call) ||
                                    kernel->hasAttr(kForcePureAttrName) ||
                                    call->hasAttr(kForcePureAttrName));
  const EffectSummary &body = analysis.getBodySummary(kernel);
  llvm::SmallBitVector written(call.getInputs().size());
  for (size_t position : llvm::seq(written.size()))
    written[position] = body.other || body.writes[position];
  return written;
}

/// Casts a tensor to the sizes that the kernel states, which checks them.
static Value castToShapeOf(BufferBuilder &builder, Value tensor,
                           Type argument) {
  auto memref = dyn_cast<MemRefType>(argument);
  if (!memref)
    return tensor;
  return builder.createOrFold<tensor::CastOp>(
      RankedTensorType::get(memref.getShape(), memref.getElementType()),
      tensor);
}

static void buildKernelCall(CallKernelOp call, func::FuncOp kernel,
                            const llvm::SmallBitVector &writtenInputs) {
  BufferBuilder builder(call);
  SmallVector<Value> arguments;
  SmallVector<BufferBuilder::Destination> destinations;
  for (auto [position, operand, type] :
       llvm::enumerate(call->getOperands(), kernel.getArgumentTypes())) {
    if (!isa<TensorType>(operand.getType())) {
      arguments.push_back(operand);
      continue;
    }
    Value tensor = castToShapeOf(builder, operand, type);
    bool isWritten =
        position >= writtenInputs.size() || writtenInputs[position];
    Value memref =
        isWritten
            ? destinations.emplace_back(builder.beginWriting(tensor)).memref
            : builder.borrow(tensor);
    arguments.push_back(memref.getType() == type
                            ? memref
                            : memref::CastOp::create(builder, type, memref));
  }
  func::CallOp::create(builder, kernel, arguments);
  auto written = llvm::map_to_vector(
      destinations, [&](BufferBuilder::Destination destination) {
        return builder.finishWriting(destination);
      });
  for (auto [result, tensor] :
       llvm::zip_equal(call.getResults(),
                       ArrayRef(written).take_back(call.getNumResults())))
    result.replaceAllUsesWith(
        builder.createOrFold<tensor::CastOp>(result.getType(), tensor));
}

static void lowerKernelCalls(ModuleOp module) {
  SmallVector<CallKernelOp> calls;
  module.walk([&](CallKernelOp call) { calls.push_back(call); });
  if (calls.empty())
    return;
  PurityAnalysis analysis(module);
  auto writtenInputs = llvm::map_to_vector(calls, [&](CallKernelOp call) {
    return findWrittenInputs(call, analysis);
  });
  for (auto [call, written] : llvm::zip_equal(calls, writtenInputs)) {
    buildKernelCall(call, cast<func::FuncOp>(*analysis.getCallee(call)),
                    written);
    call.erase();
  }
}

/// Returns a function that only calls `external`, to stand for it as a value.
static func::FuncOp buildThunk(func::FuncOp external, SymbolTable &symbols) {
  auto thunk = func::FuncOp::create(external.getLoc(),
                                    (external.getName() + ".thunk").str(),
                                    external.getFunctionType());
  thunk.setPrivate();
  symbols.insert(thunk);
  auto builder = ImplicitLocOpBuilder::atBlockEnd(external.getLoc(),
                                                  thunk.addEntryBlock());
  func::ReturnOp::create(
      builder, func::CallOp::create(builder, external, thunk.getArguments())
                   .getResults());
  return thunk;
}

static LogicalResult lowerExternalFunctions(ModuleOp module) {
  SymbolTable symbols(module);
  DenseMap<Operation *, func::FuncOp> thunks;
  module.walk([&](func::ConstantOp constant) {
    auto function = symbols.lookup<func::FuncOp>(constant.getValue());
    if (!function || !function.isExternal())
      return;
    func::FuncOp &thunk = thunks[function];
    if (!thunk)
      thunk = buildThunk(function, symbols);
    constant.setValue(thunk.getName());
  });

  DenseMap<StringAttr, SmallVector<func::CallOp>> calls;
  module.walk([&](func::CallOp call) {
    calls[call.getCalleeAttr().getAttr()].push_back(call);
  });
  auto hostFunctions = dyn_cast_if_present<ArrayAttr>(
      module->removeAttr(kHostFunctionsAttrName));
  for (auto function :
       llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    StringAttr name = function.getSymNameAttr();
    if (!function.isExternal() || !calls.contains(name))
      continue;
    bool isInHost = hostFunctions && llvm::is_contained(hostFunctions, name);
    if (failed((isInHost ? lowerHostFunction : lowerCFunction)(function,
                                                               calls[name])))
      return failure();
  }
  return success();
}

static void lowerAssertion(AssertOp op) {
  IRRewriter rewriter(op);
  rewriter.replaceOpWithNewOp<dynrt::CheckOp>(op, op.getCondition(),
                                              op.getMessage(), op.getValues());
}

static void forgetPurity(Operation *op) {
  if (isa<FunctionOpInterface>(op) || isCall(op))
    for (StringRef name :
         {kPurityAttrName, kInferredAttrName, kReadsAttrName, kWritesAttrName,
          kForcePureAttrName, kPureCallAttrName})
      op->removeDiscardableAttr(name);
}

namespace {
struct LowerCallsPass final : dyn::impl::LowerCallsPassBase<LowerCallsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    lowerKernelCalls(module);
    if (failed(lowerExternalFunctions(module)))
      return signalPassFailure();
    module.walk(lowerAssertion);
    module.walk(forgetPurity);
  }
};
} // namespace
