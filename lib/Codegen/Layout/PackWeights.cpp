//===- PackWeights.cpp ----------------------------------------------------===//
//
// Stores operands in the order in which tiles read them. The packed tensor is a
// formula itself, which is computed now if it is constant.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Variation.h"
#include "DecodeAhead.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Weights/Evaluator.h"
#include "MicroKernelUse.h"
#include "Packing.h"
#include "Schedule/Schedule.h"
#include "Schedule/TargetAttr.h"
#include "Vectorize/IndexBuilder.h"
#include "Vectorize/VectorBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Builds the panels of `read`, in front of `kernel`. They hold signless
/// elements, or words of a `group` of them along the last loop, and zeros
/// beyond the last column.
static FormulaOp buildPanels(tensor::ExtractOp read, FormulaOp kernel,
                             const Packing &packing, int64_t group) {
  ImplicitLocOpBuilder builder(read.getLoc(), kernel);
  IndexBuilder math(builder);
  SmallVector<OpFoldResult> kernelSizes = kernel.getSizes();
  int64_t columnAxis = kernel.getInnermostAxis();
  Value columns = math.get(kernelSizes[columnAxis]);
  Value width = math.constant(kernel.getSchedule().getColumns());
  bool isRagged = !isZeroInteger(math.remainder(columns, width));

  SmallVector<OpFoldResult> sizes;
  for (int64_t axis : packing.batchAxes)
    sizes.push_back(kernelSizes[axis]);
  sizes.push_back(getAsOpFoldResult(math.ceilDivide(columns, width)));
  for (LoopAxis axis : packing.loopAxes)
    sizes.push_back(getAsOpFoldResult(axis.size));
  if (group > 1)
    sizes.back() = getAsOpFoldResult(
        math.divide(packing.loopAxes.back().size, math.constant(group)));
  sizes.push_back(getAsOpFoldResult(width));

  Type stored = dynrt::getStorageType(read.getType());
  Type type = group > 1 ? builder.getI32Type() : stored;
  auto buildElement = [&](OpBuilder &, ValueRange indices) {
    IRMapping mapping;
    for (auto [axis, index] : llvm::zip_first(packing.batchAxes, indices))
      mapping.map(kernel.getIndex(axis), index);
    indices = indices.drop_front(packing.batchAxes.size());
    for (auto [axis, index] :
         llvm::zip_first(packing.loopAxes, indices.drop_front()))
      mapping.map(axis.index, index);
    Value column =
        math.add(math.multiply(indices.front(), width), indices.back());
    mapping.map(kernel.getIndex(columnAxis), column);

    auto readMember = [&] {
      for (Operation *op : getProducers(kernel, read))
        builder.clone(*op, mapping);
      return buildSignCast(builder, mapping.lookup(read.getResult()), stored);
    };
    auto readElement = [&]() -> SmallVector<Value> {
      if (group == 1)
        return {readMember()};
      Value first =
          math.multiply(indices.drop_back().back(), math.constant(group));
      Value word = buildZeros(builder, type);
      for (int64_t member : llvm::seq(group)) {
        mapping.map(packing.loopAxes.back().index,
                    math.add(first, math.constant(member)));
        Value bits = arith::ExtUIOp::create(
            builder, type,
            builder.createOrFold<arith::BitcastOp>(
                builder.getIntegerType(32 / group), readMember()));
        Value shift =
            arith::ConstantIntOp::create(builder, type, member * 32 / group);
        word = arith::OrIOp::create(
            builder, word, arith::ShLIOp::create(builder, bits, shift));
      }
      return {word};
    };
    if (!isRagged)
      return readElement().front();
    Value exists = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult,
                                         column, columns);
    return buildIf(
               builder, exists, type, readElement,
               [&] { return SmallVector<Value>{buildZeros(builder, type)}; })
        .front();
  };
  return FormulaOp::create(builder, sizes, type, buildElement);
}

static Value readFromPanels(tensor::ExtractOp read, FormulaOp kernel,
                            const Packing &packing, Value panels) {
  ImplicitLocOpBuilder builder(read.getLoc(), read);
  IndexBuilder math(builder);
  Value column = kernel.getIndex(kernel.getInnermostAxis());
  Value width = math.constant(kernel.getSchedule().getColumns());
  auto indices = llvm::map_to_vector(
      packing.batchAxes, [&](int64_t axis) { return kernel.getIndex(axis); });
  indices.push_back(math.divide(column, width));
  for (LoopAxis axis : packing.loopAxes)
    indices.push_back(axis.index);
  indices.push_back(math.remainder(column, width));
  IntegerAttr size;
  if (auto type = cast<ShapedType>(panels.getType());
      type.hasStaticShape() && packing.batchAxes.empty())
    size = builder.getI64IntegerAttr(
        ShapedType::getNumElements(type.getShape().drop_front()));
  return kernel::ReadPanelOp::create(builder, panels, indices, size);
}

static bool isConstant(tensor::ExtractOp read) {
  return matchPattern(read.getTensor(), m_Constant());
}

/// Returns the panels of `read`, or null.
static Value pack(tensor::ExtractOp read, FormulaOp kernel,
                  const Packing &packing, int64_t group, const Target &target) {
  FormulaOp panels = buildPanels(read, kernel, packing, group);
  if (!isConstant(read)) {
    setSchedule(panels, target);
    return panels;
  }
  ElementsAttr packed =
      evaluateFormula(*panels.getBody(), panels.getElement(), panels.getType());
  panels.erase();
  if (!packed) {
    emitRemark(read.getLoc(), "the weights are not packed, since their "
                              "positions cannot be computed when compiling");
    return {};
  }
  OpBuilder builder(kernel);
  return arith::ConstantOp::create(builder, read.getLoc(), packed);
}

/// Returns the micro-kernel whose panels `read` is to be.
static std::optional<MicroKernelUse> findMicroKernel(tensor::ExtractOp read,
                                                     FormulaOp kernel,
                                                     const Packing &packing,
                                                     const Target &target) {
  auto contraction = dyn_cast<ContractOp>(read->getParentOp());
  if (!contraction || contraction->getParentOp() != kernel ||
      packing.loopAxes.empty() ||
      packing.loopAxes.back().index !=
          contraction.getBody()->getArguments().back())
    return std::nullopt;
  ScheduleAttr schedule = kernel.getSchedule();
  int64_t axis = kernel.getInnermostAxis();
  auto use = MicroKernelUse::match(contraction, axis, target);
  if (!use || use->vector != read ||
      schedule.getLanes() != target.getLanes(32) ||
      use->getWordAccess().kind != Access::Kind::Contiguous ||
      !Variation(*kernel.getBody(), kernel.getIndex(axis),
                 schedule.getColumns())
           .isUniform(use->scalar))
    return std::nullopt;
  return use;
}

static void packOperands(FormulaOp kernel, const Target &target) {
  if (!kernel.getSchedule())
    scheduleForPacking(kernel, target);
  if (kernel.getSchedule().getLanes() == 1)
    return;
  int64_t axis = kernel.getInnermostAxis();
  // Constants go first, so that both versions of a kernel share their panels.
  auto varies = [&](tensor::ExtractOp read) {
    return willBePacked(read, kernel, axis);
  };
  auto candidates = llvm::filter_to_vector(getReads(kernel), varies);
  auto reads = llvm::filter_to_vector(candidates, isConstant);
  llvm::append_range(
      reads, llvm::make_filter_range(candidates, std::not_fn(isConstant)));
  bool isVersioned = false;
  for (tensor::ExtractOp read : reads) {
    std::optional<Packing> packing = Packing::plan(read, kernel, axis);
    if (!packing)
      continue;
    // A convolution has rows enough, and a batch has no better way.
    if (!isConstant(read) && packing->loopAxes.size() == 1 &&
        packing->batchAxes.empty() && !std::exchange(isVersioned, true))
      if (FormulaOp plain = versionByRows(kernel, packing->leastRows))
        setSchedule(plain, target);
    std::optional<MicroKernelUse> use =
        findMicroKernel(read, kernel, *packing, target);
    Value panels = pack(read, kernel, *packing,
                        use ? use->microKernel->getGroupSize() : 1, target);
    if (!panels)
      continue;
    Value element = readFromPanels(read, kernel, *packing, panels);
    if (use) {
      use->apply(element);
      continue;
    }
    ImplicitLocOpBuilder builder(read.getLoc(), read);
    read.replaceAllUsesWith(buildSignCast(builder, element, read.getType()));
    read.erase();
  }
}

static void remarkOnWideIntegers(FormulaOp kernel) {
  for (ContractOp contraction : kernel.getOps<ContractOp>())
    if (isa<IntegerType>(contraction.getType()) &&
        !contraction.getMicroKernel())
      emitRemark(contraction.getLoc(),
                 "integers are multiplied at their full width, since no "
                 "micro-kernel of the target fits their types and layout");
}

namespace {

struct PackWeightsPass final : dyn::impl::PackWeightsPassBase<PackWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Target> target = getTarget(getOperation(), features);
    if (failed(target))
      return signalPassFailure();
    for (FormulaOp kernel : collectKernels(getOperation())) {
      if (ScheduleAttr given = kernel.getSchedule();
          given && failed(checkSchedule(kernel, LoopSpace::get(kernel), given)))
        return signalPassFailure();
      packOperands(kernel, *target);
      remarkOnWideIntegers(kernel);
      decodeAhead(kernel, *target);
    }
  }
};

} // namespace
