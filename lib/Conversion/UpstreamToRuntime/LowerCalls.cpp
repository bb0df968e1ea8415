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
#include "DynTensor/Dialect/Dyn/Size.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "ExternalCalls.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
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

/// Returns true if a type admits every dense, row-major memref of its shape.
static bool admitsDense(Type argument) {
  auto type = dyn_cast<MemRefType>(argument);
  if (!type || type.getLayout().isIdentity())
    return true;
  auto dense = MemRefType::get(type.getShape(), type.getElementType());
  return llvm::all_of_zip(
      type.getStridesAndOffset().first, dense.getStridesAndOffset().first,
      [](int64_t stride, int64_t denseStride) {
        return ShapedType::isDynamic(stride) || stride == denseStride;
      });
}

/// Returns new memory of `type` with the elements of `dense`. The strides that
/// the type leaves open go beyond those that it states.
static BufferBuilder::Destination copyToLayout(BufferBuilder &builder,
                                               Value dense, MemRefType type) {
  using Relation = arith::CmpIPredicate;
  SmallVector<int64_t> stated = type.getStridesAndOffset().first;
  auto axes = llvm::to_vector(llvm::reverse(llvm::seq(type.getRank())));
  llvm::stable_sort(axes, [&](int64_t lhs, int64_t rhs) {
    return std::pair(ShapedType::isDynamic(stated[lhs]), stated[lhs]) <
           std::pair(ShapedType::isDynamic(stated[rhs]), stated[rhs]);
  });
  SmallVector<Value> sizes = builder.getSizes(dense);
  SmallVector<Value> strides(sizes.size());
  Value one = builder.getIndex(1);
  Value limit = builder.getIndex(kMaxSize);
  Value extent = one;
  auto compare = [&](Relation relation, Value lhs, Value rhs) {
    return builder.createOrFold<arith::CmpIOp>(relation, lhs, rhs);
  };
  for (int64_t axis : axes) {
    Value size = sizes[axis];
    Value stride = strides[axis] = ShapedType::isDynamic(stated[axis])
                                       ? extent
                                       : builder.getIndex(stated[axis]);
    Value steps = builder.createOrFold<arith::SubIOp>(
        builder.createOrFold<arith::MaxSIOp>(size, one), one);
    Value grown = builder.createOrFold<arith::AddIOp>(
        extent, builder.createOrFold<arith::MulIOp>(steps, stride));
    Value fits = builder.createOrFold<arith::AndIOp>(
        compare(Relation::sge, stride, extent),
        compare(Relation::sle,
                builder.createOrFold<arith::MaxSIOp>(stride, grown), limit));
    dynrt::CheckOp::create(
        builder,
        builder.createOrFold<arith::OrIOp>(fits,
                                           compare(Relation::sle, size, one)),
        "a kernel's stride of {} cannot hold a tensor's axis of size {}",
        ValueRange{stride, size});
    extent = grown;
  }

  BufferBuilder::Destination room =
      builder.beginWriting(tensor::EmptyOp::create(
          builder, ArrayRef<OpFoldResult>{extent}, type.getElementType()));
  auto mix = [&](ArrayRef<int64_t> constants, ArrayRef<Value> values) {
    SmallVector<OpFoldResult> mixed;
    for (auto [constant, value] : llvm::zip_equal(constants, values))
      mixed.push_back(ShapedType::isDynamic(constant)
                          ? OpFoldResult(value)
                          : builder.getIndexAttr(constant));
    return mixed;
  };
  room.memref = memref::ReinterpretCastOp::create(
      builder, type, room.memref,
      mix(type.getStridesAndOffset().second, builder.getIndex(0)).front(),
      mix(type.getShape(), sizes), mix(stated, strides));
  builder.copy(dense, room.memref);
  return room;
}

static void buildKernelCall(CallKernelOp call, func::FuncOp kernel,
                            const llvm::SmallBitVector &writtenInputs) {
  BufferBuilder builder(call);
  SmallVector<Value> arguments;
  SmallVector<BufferBuilder::Destination> destinations;
  // Each copy in a layout of the kernel's, and the memref to copy it back to.
  SmallVector<std::pair<BufferBuilder::Destination, Value>, 0> copies;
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
    if (!admitsDense(type)) {
      copies.emplace_back(copyToLayout(builder, memref, cast<MemRefType>(type)),
                          isWritten ? memref : nullptr);
      memref = copies.back().first.memref;
    }
    arguments.push_back(memref.getType() == type
                            ? memref
                            : memref::CastOp::create(builder, type, memref));
  }
  func::CallOp::create(builder, kernel, arguments);
  for (auto [copy, original] : copies) {
    if (original)
      builder.copy(copy.memref, original);
    builder.finishWriting(copy);
  }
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
