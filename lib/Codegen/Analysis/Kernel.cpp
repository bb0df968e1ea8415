//===- Kernel.cpp ---------------------------------------------------------===//
//
// The form of computation that the kernel passes work on.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"

#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::dyn;

Kernel Kernel::match(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  bool isKernel = generic && generic.getInputs().empty() &&
                  op->getNumResults() == 1 && op->getNumOperands() == 1 &&
                  generic.getIndexingMapsArray().front().isIdentity() &&
                  generic.getBody()->getArgument(0).use_empty();
  return isKernel ? Kernel(op) : Kernel();
}

Kernel Kernel::getEnclosing(Operation *op) {
  return match(op->getParentOfType<linalg::GenericOp>());
}

std::vector<Kernel> Kernel::collect(Operation *root) {
  std::vector<Kernel> kernels;
  root->walk([&](linalg::GenericOp op) {
    if (Kernel kernel = match(op))
      kernels.push_back(kernel);
  });
  return kernels;
}

Kernel Kernel::create(OpBuilder &builder, Location loc,
                      ArrayRef<OpFoldResult> sizes, Type elementType,
                      BodyBuilder body) {
  Value empty = tensor::EmptyOp::create(builder, loc, sizes, elementType);
  SmallVector<utils::IteratorType> iterators(sizes.size(),
                                             utils::IteratorType::parallel);
  auto buildBody = [&](OpBuilder &nested, Location, ValueRange) {
    SmallVector<Value> indices;
    for (size_t axis : llvm::seq(sizes.size()))
      indices.push_back(linalg::IndexOp::create(nested, loc, axis));
    linalg::YieldOp::create(nested, loc, body(nested, indices));
  };
  return Kernel(linalg::GenericOp::create(
      builder, loc, empty.getType(), ValueRange(), empty,
      builder.getMultiDimIdentityMap(sizes.size()), iterators, buildBody));
}

SmallVector<OpFoldResult> Kernel::getSizes() const {
  OpBuilder builder(op);
  return dyn::getSizes(builder, getResult());
}

SmallVector<tensor::ExtractOp> Kernel::getReads() const {
  SmallVector<tensor::ExtractOp> reads;
  getBody().walk([&](tensor::ExtractOp read) { reads.push_back(read); });
  return reads;
}

Value Kernel::getIndex(int64_t axis) const {
  for (auto index : getBody().getOps<linalg::IndexOp>())
    if (static_cast<int64_t>(index.getDim()) == axis)
      return index;
  return {};
}

bool Kernel::isSelectorAxis(int64_t axis) const {
  constexpr int64_t kMaxChoices = 6;
  ArrayRef<int64_t> shape = getType().getShape();
  Value index = getIndex(axis);
  auto picks = [](Operation *user) {
    return isa<arith::CmpIOp>(user) &&
           getConstantIntValue(user->getOperand(1)) &&
           llvm::all_of(user->getUsers(), [](Operation *choice) {
             return isa<arith::SelectOp>(choice) &&
                    isa<FloatType>(choice->getResult(0).getType());
           });
  };
  return shape[axis] > 1 && shape[axis] <= kMaxChoices &&
         axis < getInnermostAxis(shape) && index && !index.use_empty() &&
         llvm::all_of(index.getUsers(), picks);
}

bool Kernel::hasSelectorAxes() const {
  return llvm::any_of(llvm::seq(getType().getRank()),
                      [&](int64_t axis) { return isSelectorAxis(axis); });
}

Value Kernel::inlineElement(OpBuilder &builder, ValueRange indices) const {
  return inlineElements(builder, {SmallVector<Value>(indices)}).front();
}

SmallVector<Value>
Kernel::inlineElements(OpBuilder &builder,
                       ArrayRef<SmallVector<Value>> positions) const {
  SmallVector<Value> elements;
  IRMapping mapping;
  for (auto [number, indices] : llvm::enumerate(positions)) {
    // The values that differ from those of the element before.
    DenseSet<Value> changed;
    auto isAffected = [&](Operation *user) {
      return llvm::any_of(
                 user->getOperands(),
                 [&](Value operand) { return changed.contains(operand); })
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    };
    for (Operation &nested : getBody().without_terminator()) {
      if (auto index = dyn_cast<linalg::IndexOp>(nested)) {
        if (mapping.lookupOrNull(index.getResult()) != indices[index.getDim()])
          changed.insert(index);
        mapping.map(index.getResult(), indices[index.getDim()]);
      } else if (number == 0 || nested.walk(isAffected).wasInterrupted()) {
        // Cloning keeps the block arguments that are mapped already.
        nested.walk([&](Block *block) {
          for (Value argument : block->getArguments())
            mapping.erase(argument);
        });
        builder.clone(nested, mapping);
        changed.insert_range(nested.getResults());
      }
    }
    elements.push_back(mapping.lookupOrDefault(getElement()));
  }
  return elements;
}

void Kernel::erase() {
  auto empty = op->getOperand(0).getDefiningOp<tensor::EmptyOp>();
  std::exchange(op, nullptr)->erase();
  if (empty && empty->use_empty())
    empty.erase();
}

OpFoldResult dyn::getSize(OpBuilder &builder, Value tensor, int64_t axis) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(axis))
    return builder.getIndexAttr(type.getDimSize(axis));
  if (auto op = tensor.getDefiningOp<DestinationStyleOpInterface>())
    return getSize(builder, op.getTiedOpOperand(cast<OpResult>(tensor))->get(),
                   axis);
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return empty.getDynamicSize(axis);
  if (auto view = tensor.getDefiningOp<dynrt::ViewOp>())
    return view.getSizes()[axis];
  if (auto launch = tensor.getDefiningOp<dynrt::LaunchOp>())
    return launch.getSizes()[axis];
  // Equal sizes are recognised by their SSA values, so reuse the first.
  for (Operation *user : tensor.getUsers()) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    if (!dim || dim.getConstantIndex() != axis ||
        dim->getBlock() != tensor.getParentBlock())
      continue;
    OpBuilder atSource(builder.getContext());
    atSource.setInsertionPointAfterValue(tensor);
    Value index = arith::ConstantIndexOp::create(atSource, dim.getLoc(), axis);
    dim->moveAfter(index.getDefiningOp());
    dim.getIndexMutable().set(index);
    return dim.getResult();
  }
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfterValue(tensor);
  return tensor::DimOp::create(builder, tensor.getLoc(), tensor, axis)
      .getResult();
}

SmallVector<OpFoldResult> dyn::getSizes(OpBuilder &builder, Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<RankedTensorType>(tensor.getType()).getRank()),
      [&](int64_t axis) { return getSize(builder, tensor, axis); });
}

int64_t dyn::getInnermostAxis(ArrayRef<int64_t> shape) {
  while (!shape.empty() && shape.back() == 1)
    shape = shape.drop_back();
  return static_cast<int64_t>(shape.size()) - 1;
}

std::optional<int64_t> dyn::getStaticTripCount(scf::ForOp loop) {
  std::optional<int64_t> end = getConstantIntValue(loop.getUpperBound());
  if (!isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()) ||
      end < 0)
    return std::nullopt;
  return end;
}

SmallVector<scf::ForOp> dyn::getEnclosingLoops(Operation *op, Block &body) {
  SmallVector<scf::ForOp> loops;
  while (op->getBlock() != &body) {
    op = op->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(op))
      loops.push_back(loop);
  }
  return loops;
}

bool dyn::isRareArm(Region &region) {
  auto hasLoops = [](Region &arm) { return !arm.getOps<scf::ForOp>().empty(); };
  Operation *branch = region.getParentOp();
  return isa<scf::IfOp>(branch) && hasLoops(region) &&
         !llvm::all_of(branch->getRegions(), hasLoops);
}

bool dyn::allowsContraction(Operation *op) {
  return bitEnumContainsAll(
      cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr().getValue(),
      arith::FastMathFlags::contract);
}

int64_t dyn::getArithmeticCost(Operation *op) {
  constexpr int64_t kDivision = 4;
  constexpr int64_t kTranscendental = 16;
  if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
          arith::RemUIOp, math::SqrtOp>(op))
    return kDivision;
  if (isa<math::MathDialect>(op->getDialect()) &&
      !isa<math::AbsFOp, math::CeilOp, math::FloorOp, math::RoundEvenOp>(op))
    return kTranscendental;
  if (!op->hasTrait<OpTrait::Elementwise>())
    return 0;
  auto isIndex = [](Type type) { return type.isIndex(); };
  return llvm::none_of(op->getOperandTypes(), isIndex) ? 1 : 0;
}

int64_t dyn::getArithmeticCost(Block &body) {
  constexpr int64_t kHuge = int64_t(1) << 30;
  int64_t total = 0;
  for (Operation &op : body) {
    int64_t cost = getArithmeticCost(&op);
    for (Region &region : op.getRegions())
      for (Block &block : region)
        cost += isRareArm(region) ? 0 : getArithmeticCost(block);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      cost *= std::min(getStaticTripCount(loop).value_or(kAssumedSize), kHuge);
    total = std::min(total + cost, kHuge);
  }
  return total;
}
