//===- NarrowProducts.cpp -------------------------------------------------===//
//
// Brings products of 8-bit operands into the types of a micro-kernel. For one
// that takes bytes, the zero points `y` and `z` move out of the sum: Σ (a -
// y)(b - z) = Σ ab - z Σ a - y Σ (b - z). That also holds when sums wrap.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"
#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Weights/Storage.h"
#include "InferringBuilder.h"
#include "Quantized.h"
#include "Requantize.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_NARROWPRODUCTSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using kernel::FactorType;
using kernel::MicroKernel;

/// A sum of floats does not wrap, and one of integers cannot up to this length.
static constexpr int64_t kMaxScaledTerms = INT32_MAX / (255 * 255);

/// Up to this length, float32 holds every sum of products of bytes exactly.
static constexpr int64_t kMaxFloatTerms = (1 << 24) / (255 * 255);

/// Returns what turns the bytes of `operand` into those of `type`.
static int64_t getShift(const Quantized &operand, FactorType type) {
  if (operand.isUnsigned() != type.isSigned)
    return 0;
  return type.isSigned ? INT8_MIN : -INT8_MIN;
}

namespace {

/// Rewrites a `dyn.matmul` or a `dyn.conv`.
class Narrowing {
public:
  explicit Narrowing(Operation *op)
      : op(op), conv(dyn_cast<ConvOp>(op)), builder(op),
        rank(InferringBuilder::getRank(op->getResult(0))) {}

  /// Adds to `dequantized` a result that is now scaled from integers.
  void run(ArrayRef<const MicroKernel *> microKernels,
           SmallVectorImpl<MulOp> &dequantized) {
    if (!matchOperands())
      return;
    const auto *found = llvm::find_if(
        microKernels, [&](const MicroKernel *row) { return canUse(*row); });
    Value result;
    if (found != microKernels.end())
      result = (*found)->lhs.bits == 8 ? multiplyBytes(**found)
                                       : multiplyCentred(**found);
    else if (canSumInFloats())
      result = multiplyWholeFloats();
    else
      return;
    if (lhs.scale) {
      result = builder.map<MulOp>(
          builder.convert(result, builder.getF32Type()),
          builder.map<MulOp>(flatten(lhs.scale), alignWithFeatures(rhs.scale)));
      dequantized.push_back(result.getDefiningOp<MulOp>());
    }
    builder.replace(op, result);
  }

private:
  bool matchOperands() {
    Value weights = op->getOperand(1);
    int64_t weightsRank = InferringBuilder::getRank(weights);
    auto transpose = conv ? nullptr : weights.getDefiningOp<TransposeOp>();
    isTransposed =
        transpose && transpose.getPermutation() == ArrayRef<int64_t>{1, 0};
    featureAxis = conv || isTransposed ? 0 : 1;
    std::optional<Quantized> left =
        Quantized::match(op->getOperand(0), std::nullopt);
    std::optional<Quantized> right = Quantized::match(
        isTransposed ? transpose.getInput() : weights, featureAxis);
    if (!left || !right || (!conv && weightsRank != 2) ||
        !right->stored.getType().hasStaticShape() ||
        right->stored.getType().getNumElements() == 0)
      return false;
    lhs = *left;
    rhs = *right;
    features = rhs.stored.getType().getDimSize(featureAxis);
    terms = rhs.stored.getType().getNumElements() / features;
    depth = rhs.stored.getType().getDimSize(1 - featureAxis);
    return !lhs.scale || terms <= kMaxScaledTerms;
  }

  bool canUse(const MicroKernel &row) {
    if (row.lhs.isFloat)
      return false;
    if (conv && conv.getGroups() > 1 && depth % row.getGroupSize() != 0)
      return false;
    // Sums of bytes are right for any zero point, even if they wrap.
    if ((conv || lhs.scale || row.lhs.bits > 8) &&
        !(lhs.hasByteZero() && rhs.hasByteZero()))
      return false;
    // A window is padded with the zero point, and has no cheap sum of inputs.
    return !conv || row.lhs.bits > 8 ||
           (conv.getPadding() == Padding::Explicit &&
            rhs.hasZero(-getShift(rhs, row.rhs)));
  }

  Value getInteger(int64_t value) {
    return builder.getScalar(
        builder.getI32IntegerAttr(static_cast<int32_t>(value)));
  }

  Value widen(Value tensor) {
    return builder.convert(tensor, builder.getI32Type());
  }

  Value reshape(Value tensor, ArrayRef<int64_t> shape) {
    return builder.make<ReshapeOp>(static_cast<int64_t>(shape.size()),
                                   getElementTypeOrSelf(tensor), tensor, shape);
  }

  Value flatten(Value single) { return reshape(single, {}); }

  /// Returns a parameter of the weights in the shape of a bias.
  Value alignWithFeatures(Value parameter) {
    SmallVector<int64_t> shape(conv ? rank - 1 : 1, 1);
    shape.front() = cast<ShapedType>(parameter.getType()).getNumElements();
    return reshape(parameter, shape);
  }

  Value shift(Value tensor, int64_t amount) {
    return amount ? builder.map<AddOp>(widen(tensor), getInteger(amount))
                  : tensor;
  }

  Value pad(Value tensor, Value value, ArrayRef<int64_t> low,
            ArrayRef<int64_t> high) {
    auto isZero = [](int64_t amount) { return amount == 0; };
    if (llvm::all_of(low, isZero) && llvm::all_of(high, isZero))
      return tensor;
    return builder.make<PadOp>(InferringBuilder::getRank(tensor),
                               getElementTypeOrSelf(tensor), PadMode::Constant,
                               tensor, value, low, high);
  }

  /// Multiplies operands of the micro-kernel's types. `padding`, if given,
  /// takes the place of a convolution's zeros.
  Value multiply(const MicroKernel &row, Value left, Value right,
                 Value padding) {
    left = builder.convert(left, row.lhs.get(op->getContext()));
    right = builder.convert(right, row.rhs.get(op->getContext()));
    int64_t missing = llvm::alignTo(depth, row.getGroupSize()) - depth;
    SmallVector<int64_t> none(InferringBuilder::getRank(right));
    SmallVector<int64_t> added = none;
    added[1 - featureAxis] = missing;
    right = pad(right, Value(), none, added);
    if (isTransposed)
      right = builder.make<TransposeOp>(2, getElementTypeOrSelf(right), right,
                                        ArrayRef<int64_t>{1, 0});

    SmallVector<int64_t> low(InferringBuilder::getRank(left));
    SmallVector<int64_t> high = low;
    high[conv ? 1 : high.size() - 1] = missing;
    if (padding) {
      llvm::copy(conv.getPads().take_front(rank - 2), low.begin() + 2);
      llvm::copy(conv.getPads().take_back(rank - 2), high.begin() + 2);
      padding = builder.convert(padding, getElementTypeOrSelf(left));
    }
    SmallVector<Value> operands = {widen(pad(left, padding, low, high)),
                                   widen(right)};

    Operation *product = builder.clone(*op);
    product->setOperands(operands);
    product->getResult(0).setType(cast<ShapedType>(op->getResult(0).getType())
                                      .clone(builder.getI32Type()));
    if (padding)
      cast<ConvOp>(product).setPads(SmallVector<int64_t>(2 * (rank - 2)));
    return product->getResult(0);
  }

  Value centre(const Quantized &operand) {
    return operand.zero
               ? builder.map<SubOp>(widen(operand.stored), operand.zero)
               : Value(operand.stored);
  }

  Value multiplyCentred(const MicroKernel &row) {
    Value left = centre(lhs);
    return multiply(row, left, centre(rhs), /*padding=*/Value());
  }

  /// A depthwise convolution has no run of bytes for a dot product.
  bool canSumInFloats() {
    return conv && conv.getGroups() > 1 && lhs.scale &&
           terms <= kMaxFloatTerms && lhs.hasByteZero() && rhs.hasByteZero();
  }

  Value multiplyWholeFloats() {
    Value left = builder.convert(centre(lhs), builder.getF32Type());
    Value right = builder.convert(centre(rhs), builder.getF32Type());
    Operation *product = builder.clone(*op);
    product->setOperands({left, right});
    return product->getResult(0);
  }

  /// Returns the sum of each feature's stored weights.
  Value sumWeights() {
    std::optional<ConstantData> data = ConstantData::match(rhs.stored);
    if (!data) {
      auto axes = llvm::to_vector(llvm::seq(rhs.stored.getType().getRank()));
      llvm::erase(axes, featureAxis);
      return builder.make<ReduceOp>(1, builder.getI32Type(), Reduction::Sum,
                                    widen(rhs.stored), axes);
    }
    // Folding the ops above would keep four bytes for each weight.
    SmallVector<uint32_t> sums(features);
    for (int64_t position : llvm::seq(data->size()))
      sums[featureAxis == 0 ? position / terms : position % features] +=
          rhs.isUnsigned() ? data->getElement<uint8_t>(position)
                           : data->getElement<int8_t>(position);
    auto type = RankedTensorType::get(features, builder.getI32Type());
    return ConstantOp::create(builder, type,
                              DenseElementsAttr::get(type, ArrayRef(sums)));
  }

  Value multiplyBytes(const MicroKernel &row) {
    int64_t leftShift = getShift(lhs, row.lhs);
    int64_t rightShift = getShift(rhs, row.rhs);
    Value left = builder.convert(shift(lhs.stored, leftShift),
                                 row.lhs.get(op->getContext()));
    Value leftZero =
        shift(lhs.zero ? flatten(lhs.zero) : getInteger(0), leftShift);
    Value rightZero = rhs.zero ? alignWithFeatures(rhs.zero) : getInteger(0);
    Value sums = multiply(row, left, shift(rhs.stored, rightShift),
                          conv ? leftZero : Value());

    auto subtract = [&](Value zero, Value total) {
      sums = builder.map<SubOp>(sums, builder.map<MulOp>(zero, total));
    };
    if (!lhs.hasZero(-leftShift)) {
      Value total = alignWithFeatures(sumWeights());
      subtract(leftZero,
               builder.map<SubOp>(
                   total, builder.map<MulOp>(rightZero, getInteger(terms))));
    }
    if (!rhs.hasZero(-rightShift)) {
      Value total =
          builder.sumAlong(widen(left), InferringBuilder::getRank(left) - 1);
      subtract(shift(rightZero, rightShift), total);
    }
    return sums;
  }

  Operation *op;
  ConvOp conv;
  InferringBuilder builder;
  int64_t rank;

  Quantized lhs;
  Quantized rhs;
  bool isTransposed = false;
  /// Of the first two axes of the stored weights, the other is summed over.
  int64_t featureAxis = 0;
  int64_t features = 0;
  int64_t depth = 0;
  int64_t terms = 0;
};

struct NarrowProductsPass final
    : dyn::impl::NarrowProductsPassBase<NarrowProductsPass> {
  void runOnOperation() override {
    auto target = getOperation()->getAttrOfType<kernel::TargetAttr>(
        kernel::TargetAttr::kName);
    if (!target || !target.getDots())
      return markAllAnalysesPreserved();
    auto microKernels =
        llvm::map_to_vector(target.getDots().getAsValueRange<StringAttr>(),
                            kernel::lookupMicroKernel);
    llvm::erase_if(microKernels, [](const kernel::MicroKernel *row) {
      return row->sumsHalves;
    });
    SmallVector<MulOp> dequantized;
    getOperation().walk([&](Operation *op) {
      if (isa<ConvOp, MatMulOp>(op))
        Narrowing(op).run(microKernels, dequantized);
    });
    for (MulOp sums : dequantized)
      foldRequantization(sums);
  }
};

} // namespace
