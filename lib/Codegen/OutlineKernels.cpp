//===- OutlineKernels.cpp -------------------------------------------------===//
//
// Moves each kernel into a function on flat buffers, and launches it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "Kernel.h"
#include "Variation.h"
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

/// What moving an element to or from memory counts as, in scalar operations.
static constexpr int64_t kMemoryWork = 6;
/// What fetching a weight counts as.
static constexpr int64_t kWeightWork = 6;
static constexpr size_t kMaxSelectors = 2;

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
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

static Value linearize(ImplicitLocOpBuilder &builder, ValueRange indices,
                       ArrayRef<OpFoldResult> sizes) {
  Value offset = arith::ConstantIndexOp::create(builder, 0);
  for (auto [index, size] : llvm::zip_equal(indices, sizes)) {
    Value scaled = builder.createOrFold<arith::MulIOp>(
        offset,
        getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size));
    offset = builder.createOrFold<arith::AddIOp>(scaled, index);
  }
  return offset;
}

/// Returns true if two axes always advance together through whole axes of the
/// tensors read, so that the inner index can simply run on past its size.
static bool canMergeAxes(Kernel kernel, int64_t outerAxis, int64_t innerAxis,
                         ArrayRef<OpFoldResult> sizes) {
  OpBuilder builder(kernel.getOperation());
  Value outer = kernel.getIndex(outerAxis);
  Value inner = kernel.getIndex(innerAxis);
  auto readsInStep = [&](Operation *user) {
    auto read = dyn_cast<tensor::ExtractOp>(user);
    if (!read || llvm::count(read.getIndices(), outer) != 1 ||
        llvm::count(read.getIndices(), inner) != 1)
      return false;
    auto getAxis = [&](Value index) {
      return llvm::find(read.getIndices(), index) - read.getIndices().begin();
    };
    ArrayRef<int64_t> shape = read.getTensor().getType().getShape();
    return getInnermostAxis(shape.take_front(getAxis(inner))) ==
               getAxis(outer) &&
           isEqualConstantIntOrValue(
               getSize(builder, read.getTensor(), getAxis(inner)),
               sizes[innerAxis]);
  };
  return llvm::all_of(ValueRange{outer, inner}, [&](Value index) {
    return !index || llvm::all_of(index.getUsers(), readsInStep);
  });
}

/// Builds an estimate of the scalar operations in one run of `block`.
static Value buildWork(ImplicitLocOpBuilder &builder, Block &block,
                       Kernel kernel) {
  bool isOutermost = &block == &kernel.getBody();
  int64_t fixed = isOutermost ? kMemoryWork : 0;
  Value work = arith::ConstantIndexOp::create(builder, 0);
  for (Operation &op : block) {
    fixed += isOutermost && isa<tensor::ExtractOp>(op) ? kMemoryWork
                                                       : getArithmeticCost(&op);
    Value steps = arith::ConstantIndexOp::create(
        builder, isa<scf::ForOp>(op) ? kAssumedSize : 1);
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      Value end = loop.getUpperBound();
      if (end.getType().isIndex() &&
          !kernel->isAncestor(end.getParentBlock()->getParentOp()))
        steps = builder.createOrFold<arith::MaxSIOp>(
            end, arith::ConstantIndexOp::create(builder, 0));
      // A loop that is the same along a row runs once per row.
      int64_t axis = getInnermostAxis(kernel.getType().getShape());
      if (isOutermost && axis >= 0 &&
          !Variation(block, kernel.getIndex(axis))
               .dependsOnIndex(loop.getResult(0)))
        steps = arith::ConstantIndexOp::create(builder, 1);
    }
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        work = builder.createOrFold<arith::AddIOp>(
            work, builder.createOrFold<arith::MulIOp>(
                      buildWork(builder, nested, kernel), steps));
  }
  return builder.createOrFold<arith::AddIOp>(
      work, arith::ConstantIndexOp::create(builder, fixed));
}

static int64_t countPackedWeights(Kernel kernel) {
  int64_t count = 0;
  for (tensor::ExtractOp read : kernel.getReads())
    if (read->hasAttr(kPaddedAttrName))
      count += read.getTensor().getType().getNumElements();
  return count;
}

namespace {
/// Builds the function for one kernel. Its loop refers to the values around the
/// kernel at first, and those then become its arguments.
class Outliner {
public:
  explicit Outliner(Kernel kernel)
      : kernel(kernel), host(kernel->getLoc(), kernel.getOperation()),
        sizes(kernel.getSizes()) {
    for (int64_t axis : llvm::reverse(llvm::seq(kernel.getType().getRank())))
      if (selectors.size() < kMaxSelectors && kernel.isSelectorAxis(axis))
        selectors.insert(selectors.begin(), axis);
  }

  FailureOr<OwningOpRef<func::FuncOp>> buildFunction() {
    OwningOpRef<func::FuncOp> function = func::FuncOp::create(
        kernel->getLoc(), "kernel", host.getFunctionType({}, {}));
    Block *entry = function->addEntryBlock();
    auto builder = ImplicitLocOpBuilder::atBlockEnd(kernel->getLoc(), entry);
    scf::ParallelOp loop =
        buildLoop(builder, entry->addArgument(getFlatType(kernel.getType()),
                                              builder.getLoc()));
    func::ReturnOp::create(builder);

    loop.walk([&](tensor::ExtractOp read) { replaceByLoad(read, *entry); });
    if (failed(captureScalars(*function)))
      return failure();
    // The share of the work that a call is to do.
    entry->addArguments({host.getIndexType(), host.getIndexType()},
                        {builder.getLoc(), builder.getLoc()});
    function->setFunctionType(
        host.getFunctionType(entry->getArgumentTypes(), {}));
    function->setPrivate();
    (*function)->setAttr(dynrt::kKernelAttrName, host.getUnitAttr());
    return function;
  }

  void replaceByLaunch(StringAttr function) {
    SmallVector<Value> sizeValues =
        getValueOrCreateConstantIndexOp(host, host.getLoc(), sizes);
    Value work = buildWork(host, kernel.getBody(), kernel);
    for (auto [axis, size] : llvm::enumerate(sizeValues))
      if (!llvm::is_contained(selectors, static_cast<int64_t>(axis)))
        work = host.createOrFold<arith::MulIOp>(size, work);
    // Weights come from memory however few rows use them. No work means no
    // result.
    Value minimum = arith::ConstantIndexOp::create(
        host, countPackedWeights(kernel) * kWeightWork);
    work = host.createOrFold<arith::AddIOp>(
        work,
        host.createOrFold<arith::MinUIOp>(
            minimum,
            host.createOrFold<arith::MulIOp>(
                work, arith::ConstantIndexOp::create(host, kWeightWork))));
    kernel->replaceAllUsesWith(dynrt::LaunchOp::create(
        host, kernel.getType(), function, arguments, sizeValues, work));
    kernel.erase();
  }

private:
  scf::ParallelOp buildLoop(ImplicitLocOpBuilder &builder, Value result) {
    // Each loop is the index of the last axis in a group of merged ones.
    SmallVector<int64_t> axes;
    SmallVector<Value> ends;
    for (auto [position, size] : llvm::enumerate(sizes)) {
      auto axis = static_cast<int64_t>(position);
      if (isOneInteger(size) || llvm::is_contained(selectors, axis))
        continue;
      Value end =
          getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size);
      if (!axes.empty() && selectors.empty() &&
          canMergeAxes(kernel, axes.back(), axis, sizes)) {
        axes.pop_back();
        end = builder.createOrFold<arith::MulIOp>(ends.pop_back_val(), end);
      }
      axes.push_back(axis);
      ends.push_back(end);
    }
    Value zero = arith::ConstantIndexOp::create(builder, 0);
    Value one = arith::ConstantIndexOp::create(builder, 1);
    if (ends.empty())
      ends.push_back(one);

    auto loop =
        scf::ParallelOp::create(builder, SmallVector<Value>(ends.size(), zero),
                                ends, SmallVector<Value>(ends.size(), one));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(loop.getBody());
    SmallVector<Value> indices(sizes.size(), zero);
    for (auto [axis, index] : llvm::zip_first(axes, loop.getInductionVars()))
      indices[axis] = index;
    SmallVector<SmallVector<Value>> positions = {indices};
    for (int64_t axis : selectors) {
      SmallVector<SmallVector<Value>> expanded;
      for (int64_t choice : llvm::seq(kernel.getType().getDimSize(axis))) {
        Value index = arith::ConstantIndexOp::create(builder, choice);
        for (const SmallVector<Value> &position : positions)
          expanded.emplace_back(position)[axis] = index;
      }
      positions = std::move(expanded);
    }
    Type storage = getFlatType(kernel.getType()).getElementType();
    for (auto [element, position] : llvm::zip_equal(
             kernel.inlineElements(builder, positions), positions)) {
      Value stored = convertStorage(builder, element, storage);
      memref::StoreOp::create(builder, stored, result,
                              linearize(builder, position, sizes));
    }
    return loop;
  }

  void replaceByLoad(tensor::ExtractOp read, Block &entry) {
    Value tensor = read.getTensor();
    ImplicitLocOpBuilder builder(read.getLoc(), read);
    Value offset =
        linearize(builder, read.getIndices(), getSizes(host, tensor));
    auto load = memref::LoadOp::create(
        builder, capture(tensor, getFlatType(tensor.getType()), entry), offset);
    load->setDiscardableAttrs(read->getDiscardableAttrDictionary());
    read.replaceAllUsesWith(convertStorage(builder, load, read.getType()));
    read.erase();
  }

  Value capture(Value value, Type type, Block &entry) {
    Value &argument = captured[value];
    if (!argument) {
      argument = entry.addArgument(type, value.getLoc());
      arguments.push_back(value);
    }
    return argument;
  }

  LogicalResult captureScalars(func::FuncOp function) {
    Block &entry = function.front();
    SetVector<Value> outer;
    function.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (!function.getBody().isAncestor(operand.getParentRegion()))
          outer.insert(operand);
    });
    auto builder = OpBuilder::atBlockBegin(&entry);
    for (Value value : outer) {
      Type type = value.getType();
      if (!type.isIndex() &&
          !(type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64))
        return kernel->emitError(
                   "a kernel may use tensors only through tensor.extract, and "
                   "otherwise scalars, but this one uses ")
               << type;
      Value inner = matchPattern(value, m_Constant())
                        ? builder.clone(*value.getDefiningOp())->getResult(0)
                        : capture(value, type, entry);
      replaceAllUsesInRegionWith(value, inner, function.getBody());
    }
    return success();
  }

  Kernel kernel;
  ImplicitLocOpBuilder host;
  SmallVector<OpFoldResult> sizes;
  /// The axes that are unrolled.
  SmallVector<int64_t> selectors;
  DenseMap<Value, Value> captured;
  SmallVector<Value> arguments;
};

struct OutlineKernelsPass final
    : dyn::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    // Two functions are the same if they print the same.
    llvm::StringMap<StringAttr> namesByText;
    for (Kernel kernel : Kernel::collect(getOperation())) {
      Outliner outliner(kernel);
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
