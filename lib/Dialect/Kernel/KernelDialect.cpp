//===- KernelDialect.cpp --------------------------------------------------===//
//
// Registers the dialect, and verifies its attributes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn::kernel;

#include "DynTensor/Dialect/Kernel/KernelDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "DynTensor/Dialect/Kernel/KernelAttrs.cpp.inc"

static constexpr StringLiteral kUnrolledAttrName = "kernel.unrolled";

/// Each of these multiplies the size of a kernel's code.
static constexpr int64_t kMaxLanes = 64;
static constexpr int64_t kMaxVectors = 8;
static constexpr int64_t kMaxHeight = 32;
static constexpr int64_t kMaxUnrolledElements = 64;

void KernelDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "DynTensor/Dialect/Kernel/KernelOps.cpp.inc"
      >();
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape)
  addAttributes<
#define GET_ATTRDEF_LIST
#include "DynTensor/Dialect/Kernel/KernelAttrs.cpp.inc"
      >();
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t vectorBits, int64_t registers, bool,
                                 int64_t cacheBytes, ArrayAttr dots) {
  if (!llvm::is_contained({128, 256, 512}, vectorBits))
    return emitError() << "vector_bits must be 128, 256 or 512";
  if (registers < 8 || registers > 64)
    return emitError() << "registers must be from 8 to 64";
  if (cacheBytes < 1)
    return emitError() << "cache_bytes must be positive";
  for (Attribute dot : dots ? dots.getValue() : ArrayRef<Attribute>()) {
    auto name = dyn_cast<StringAttr>(dot);
    const MicroKernel *row = name ? lookupMicroKernel(name) : nullptr;
    if (!row || !row->getForm(vectorBits))
      return emitError() << dot << " is no micro-kernel for vectors of "
                         << vectorBits << " bits";
  }
  return success();
}

LogicalResult ScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   int64_t lanes, int64_t vectors,
                                   std::optional<unsigned> rowAxis,
                                   DenseI64ArrayAttr heights, int64_t taskTiles,
                                   int64_t taskColumns, int64_t prefetch) {
  if (!llvm::isPowerOf2_64(lanes) || lanes < 1 || lanes > kMaxLanes)
    return emitError() << "lanes must be a power of two up to " << kMaxLanes;
  if (vectors < 1 || vectors > kMaxVectors)
    return emitError() << "vectors must be from 1 to " << kMaxVectors;
  ArrayRef<int64_t> steps = heights;
  if (steps.empty() || steps.front() > kMaxHeight || steps.back() != 1 ||
      !llvm::is_sorted(steps, std::greater<>()))
    return emitError() << "heights must fall from at most " << kMaxHeight
                       << " to 1";
  if (lanes == 1 && (vectors > 1 || steps.front() > 1 || taskColumns != 0))
    return emitError() << "a tile of one lane must be one element";
  if (!rowAxis && steps.front() > 1)
    return emitError() << "a tile of several rows needs a row_axis";
  if (!llvm::isUInt<31>(taskTiles) || !llvm::isUInt<31>(taskColumns) ||
      taskColumns % (lanes * vectors) != 0)
    return emitError() << "a task must be a whole number of tiles";
  if (!llvm::isUInt<31>(prefetch))
    return emitError() << "prefetch must be a distance in bytes";
  return success();
}

LogicalResult
AttentionScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                              int64_t lanes, int64_t vectors, int64_t height,
                              int64_t block, int64_t taskTiles, int64_t fewRows,
                              int64_t passRows) {
  constexpr int64_t kMaxBlock = 1024;
  constexpr int64_t kMaxCount = 16;
  if (!llvm::is_contained({4, 8, 16}, lanes))
    return emitError() << "lanes must be 4, 8 or 16";
  if (height < 1 || kMaxHeight % height != 0)
    return emitError() << "height must divide " << kMaxHeight;
  if (block < 1 || block > kMaxBlock ||
      block % std::max(lanes, kMaxHeight) != 0)
    return emitError() << "block must be a multiple of lanes and of "
                       << kMaxHeight << ", up to " << kMaxBlock;
  for (int64_t count : {vectors, taskTiles, passRows})
    if (count < 1 || count > kMaxCount)
      return emitError()
             << "vectors, task_tiles and pass_rows must be from 1 to "
             << kMaxCount;
  if (fewRows < 0 || fewRows > kMaxCount)
    return emitError() << "few_rows must be from 0 to " << kMaxCount;
  return success();
}

static LogicalResult verifyUnrolledAxes(Operation *op, ArrayRef<int64_t> axes) {
  auto type = op->getNumResults() == 1
                  ? dyn_cast<RankedTensorType>(op->getResult(0).getType())
                  : nullptr;
  int64_t previous = -1;
  int64_t elements = 1;
  for (int64_t axis : axes) {
    if (!type || axis <= std::exchange(previous, axis) ||
        axis >= type.getRank() || type.getDimSize(axis) < 1 ||
        type.getDimSize(axis) > kMaxUnrolledElements / elements)
      return op->emitOpError(
                 "can unroll only static axes, in order, of at most ")
             << kMaxUnrolledElements << " elements in all";
    elements *= type.getDimSize(axis);
  }
  return success();
}

LogicalResult KernelDialect::verifyOperationAttribute(Operation *op,
                                                      NamedAttribute named) {
  StringAttr name = named.getName();
  Attribute value = named.getValue();
  if ((name == TargetAttr::kName && isa<TargetAttr>(value)) ||
      (name == ScheduleAttr::kName && isa<ScheduleAttr>(value)) ||
      (name == kQuantizableAttrName && isa<UnitAttr>(value)))
    return success();
  if (auto axes = dyn_cast<DenseI64ArrayAttr>(value);
      axes && name == kUnrolledAttrName)
    return verifyUnrolledAxes(op, axes);
  return op->emitOpError("has ") << name << " = " << value
                                 << ", which the kernel dialect does not know";
}

ArrayRef<int64_t> dyn::kernel::getUnrolledAxes(Operation *op) {
  auto axes = op->getAttrOfType<DenseI64ArrayAttr>(kUnrolledAttrName);
  return axes ? axes.asArrayRef() : ArrayRef<int64_t>();
}

void dyn::kernel::setUnrolledAxes(Operation *op, ArrayRef<int64_t> axes) {
  if (!axes.empty())
    op->setDiscardableAttr(kUnrolledAttrName,
                           DenseI64ArrayAttr::get(op->getContext(), axes));
}
