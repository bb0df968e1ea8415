//===- OutlineKernels.cpp -------------------------------------------------===//
//
// Moves each chain of kernels into a function on flat buffers, and launches it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Variation.h"
#include "Analysis/Work.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "ParallelLoop.h"
#include "Vectorize/IndexBuilder.h"
#include "Vectorize/VectorBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static MemRefType getFlatType(Type tensor) {
  return MemRefType::get({ShapedType::kDynamic},
                         dynrt::getStorageType(getElementTypeOrSelf(tensor)));
}

/// Converts between an element and the way it is stored.
static Value convertStorage(ImplicitLocOpBuilder &builder, Value value,
                            Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().isInteger(1))
    return arith::ExtUIOp::create(builder, type, value);
  if (type.isInteger(1))
    return arith::TruncIOp::create(builder, type, value);
  if (type.isIndex() || value.getType().isIndex())
    return arith::IndexCastOp::create(builder, type, value);
  return buildSignCast(builder, value, type);
}

/// A float with many digits is likely a trained parameter. As an argument, it
/// lets kernels that differ in nothing else share their code.
static bool isWorthInlining(Value value) {
  APFloat real(0.0);
  if (!matchPattern(value, m_ConstantFloat(&real)))
    return matchPattern(value, m_Constant());
  bool hasManyDigits = false;
  real.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &hasManyDigits);
  return !hasManyDigits;
}

static Location getLocation(const Chain &chain) {
  return FusedLoc::get(chain.back().kernel->getContext(),
                       llvm::map_to_vector(chain, [](const Stage &stage) {
                         return stage.kernel->getLoc();
                       }));
}

namespace {
/// Builds the function for one chain. Its loops refer to the values around the
/// kernels at first, and those then become its arguments.
class Outliner {
public:
  explicit Outliner(const Chain &chain)
      : chain(chain), last(chain.back().kernel),
        host(getLocation(chain), last.getOperation()) {
    if (chain.size() > 1)
      loops = ChainLoops::create(host, chain);
  }

  FailureOr<OwningOpRef<func::FuncOp>> buildFunction() {
    OwningOpRef<func::FuncOp> function = func::FuncOp::create(
        host.getLoc(), "kernel", host.getFunctionType({}, {}));
    entry = function->addEntryBlock();
    auto builder = ImplicitLocOpBuilder::atBlockEnd(host.getLoc(), entry);
    captured[last.getResult()] =
        entry->addArgument(getFlatType(last.getType()), host.getLoc());
    // The share of the work that a call is to do.
    Value part = entry->addArgument(host.getIndexType(), host.getLoc());
    Value parts = entry->addArgument(host.getIndexType(), host.getLoc());
    if (loops)
      loops->buildLoops(
          builder, part, parts,
          capture(loops->getLocks(), getFlatType(loops->getLocks().getType())),
          [&] { buildStages(builder); });
    else
      buildStages(builder);
    func::ReturnOp::create(builder);

    if (failed(captureScalars(*function)))
      return failure();
    function->setFunctionType(
        host.getFunctionType(entry->getArgumentTypes(), {}));
    function->setPrivate();
    (*function)->setAttr(dynrt::kKernelAttrName, host.getUnitAttr());
    return function;
  }

  void replaceByLaunch(StringAttr function) {
    IndexBuilder math(host);
    Value work = math.constant(0);
    for (const Stage &stage : chain)
      work = math.add(buildWork(host, stage.kernel), work);
    auto launch = dynrt::LaunchOp::create(
        host, last.getType(), function, arguments,
        getValueOrCreateConstantIndexOp(host, host.getLoc(), last.getSizes()),
        work);
    if (loops)
      launch->setAttr(dynrt::kRowAxesAttrName,
                      host.getDenseI64ArrayAttr(chain.back().rowAxes));
    last->replaceAllUsesWith(launch);
    for (Stage stage : llvm::reverse(chain))
      stage.kernel.erase();
  }

private:
  void buildStages(ImplicitLocOpBuilder &builder) {
    for (const Stage &stage : chain) {
      buildParallelLoop(
          builder, stage, loops.get(), [&](Value element, ValueRange indices) {
            auto [buffer, offset] =
                locate(builder, stage.kernel.getResult(), indices);
            memref::StoreOp::create(
                builder,
                convertStorage(builder, element, getElementTypeOrSelf(buffer)),
                buffer, offset);
          });
    }
    builder.getBlock()->walk([&](Operation *op) {
      if (isRead(op) && isa<TensorType>(op->getOperand(0).getType()))
        flattenRead(op);
    });
  }

  void flattenRead(Operation *read) {
    ImplicitLocOpBuilder builder(read->getLoc(), read);
    auto [buffer, offset] =
        locate(builder, read->getOperand(0), read->getOperands().drop_front());
    if (!isa<tensor::ExtractOp>(read))
      return read->setOperands({buffer, offset});
    Value element = read->getResult(0);
    element.replaceAllUsesWith(
        convertStorage(builder, memref::LoadOp::create(builder, buffer, offset),
                       element.getType()));
    read->erase();
  }

  /// Returns the buffer of an element, and its offset there.
  std::pair<Value, Value> locate(ImplicitLocOpBuilder &builder, Value tensor,
                                 ValueRange indices) {
    MemRefType type = getFlatType(tensor.getType());
    if (Value scratch = loops ? loops->getScratch(tensor) : Value())
      return {capture(scratch, type), loops->locate(builder, tensor, indices)};
    return {capture(tensor, type),
            IndexBuilder(builder).linearize(indices, getSizes(host, tensor))};
  }

  Value capture(Value value, Type type) {
    Value &argument = captured[value];
    if (!argument) {
      arguments.push_back(value);
      argument = entry->insertArgument(arguments.size(), type, value.getLoc());
    }
    return argument;
  }

  LogicalResult captureScalars(func::FuncOp function) {
    llvm::MapVector<Value, SmallVector<OpOperand *>> outer;
    function.walk([&](Operation *op) {
      for (OpOperand &use : op->getOpOperands())
        if (!function.getBody().isAncestor(use.get().getParentRegion()))
          outer[use.get()].push_back(&use);
    });
    auto builder = OpBuilder::atBlockBegin(entry);
    for (auto &[value, uses] : outer) {
      Type type = value.getType();
      if (!type.isIndex() &&
          (!type.isIntOrFloat() || type.getIntOrFloatBitWidth() > 64))
        return last->emitError(
                   "a kernel may use tensors only through tensor.extract, and "
                   "otherwise scalars, but this one uses ")
               << type;
      Value inner = isWorthInlining(value)
                        ? builder.clone(*value.getDefiningOp())->getResult(0)
                        : capture(value, type);
      for (OpOperand *use : uses)
        use->set(inner);
    }
    return success();
  }

  const Chain &chain;
  FormulaOp last;
  ImplicitLocOpBuilder host;

  /// Null for a single kernel.
  std::unique_ptr<ChainLoops> loops;
  Block *entry = nullptr;
  DenseMap<Value, Value> captured;
  SmallVector<Value> arguments;
};

struct OutlineKernelsPass final
    : dyn::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    // Two functions are the same if they print the same.
    llvm::StringMap<StringAttr> namesByText;
    for (const Chain &chain : formChains(getOperation())) {
      Outliner outliner(chain);
      FailureOr<OwningOpRef<func::FuncOp>> function = outliner.buildFunction();
      if (failed(function))
        return signalPassFailure();
      std::string text;
      llvm::raw_string_ostream stream(text);
      (*function)->print(
          stream, OpPrintingFlags().enableDebugInfo(false).assumeVerified());
      StringAttr &name = namesByText[text];
      if (!name) {
        (*function)->setName("kernel" + std::to_string(namesByText.size()));
        name = symbols.insert(function->release());
      }
      outliner.replaceByLaunch(name);
    }
  }
};
} // namespace
