//===- TensorsToLLVM.cpp --------------------------------------------------===//
//
// Lowers the ops that make, view and read tensors outside kernels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Runtime/ABI.h"
#include "DynTensor/Weights/Storage.h"
#include "RuntimeBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::dyn;

static Type getStorageType(ShapedType type) {
  return dynrt::getStorageType(type.getElementType());
}

/// Refers to large weights where they are.
static Attribute getBytes(ElementsAttr value, Builder &builder) {
  constexpr size_t kBytesNotWorthCopying = size_t(1) << 20;
  auto getType = [&](ArrayRef<char> raw) {
    return RankedTensorType::get(static_cast<int64_t>(raw.size()),
                                 builder.getI8Type());
  };
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(getType(resource.getData()),
                                          resource.getRawHandle());
  auto elements = cast<DenseElementsAttr>(value);
  ArrayRef<char> raw = elements.getRawData();
  if (raw.size() >= kBytesNotWorthCopying &&
      !elements.getElementType().isInteger(1))
    return DenseResourceElementsAttr::get(
        getType(raw), "weights",
        UnmanagedAsmResourceBlob::allocateInferAlign(raw));
  SmallVector<char, 0> bytes = dynrt::getStorage(elements);
  return builder.getStringAttr(StringRef(bytes.data(), bytes.size()));
}

namespace {
template <typename OpT>
struct LowerConstant final : RuntimePattern<OpT> {
  using RuntimePattern<OpT>::RuntimePattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto type = dyn_cast<RankedTensorType>(op.getType());
    auto elements = dyn_cast<ElementsAttr>(op.getValue());
    if (!type || !(isa<DenseElementsAttr>(op.getValue()) ||
                   ConstantData::get(op.getValue())))
      return rewriter.notifyMatchFailure(op, "not a dense tensor");
    RuntimeBuilder runtime = this->getRuntime(rewriter, op);
    Value data = runtime.getGlobal(
        elements, [&] { return getBytes(elements, rewriter); },
        dyntensor::kBlockAlignment);
    rewriter.replaceOp(
        op, runtime.pack({runtime.getNull(), data, runtime.getSizes(type, {})},
                         type));
    return success();
  }
};

struct LowerEmpty final : RuntimePattern<tensor::EmptyOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(tensor::EmptyOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    RankedTensorType type = op.getType();
    rewriter.replaceOp(
        op, runtime.pack(
                runtime.allocate(
                    type, runtime.getSizes(type, adaptor.getDynamicSizes())),
                type));
    return success();
  }
};

struct LowerPlaceholder final : RuntimePattern<dynrt::PlaceholderOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(dynrt::PlaceholderOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    Value null = runtime.getNull();
    rewriter.replaceOp(
        op, runtime.pack({null, null, adaptor.getSizes()}, op.getType()));
    return success();
  }
};

struct LowerFromElements final : RuntimePattern<tensor::FromElementsOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(tensor::FromElementsOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    RankedTensorType type = op.getType();
    Type storage = getStorageType(type);
    TensorParts parts = runtime.allocate(type, runtime.getSizes(type, {}));
    for (auto [index, element] : llvm::enumerate(adaptor.getElements())) {
      Value stored =
          element.getType() == storage
              ? element
              : LLVM::ZExtOp::create(rewriter, op.getLoc(), storage, element);
      LLVM::StoreOp::create(
          rewriter, op.getLoc(), stored,
          runtime.advance(parts.data, storage, static_cast<int32_t>(index)));
    }
    rewriter.replaceOp(op, runtime.pack(parts, type));
    return success();
  }
};

struct LowerExtract final : RuntimePattern<tensor::ExtractOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(tensor::ExtractOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    Location loc = op.getLoc();
    RankedTensorType type = op.getTensor().getType();
    TensorParts parts = runtime.unpack(adaptor.getTensor(), type);
    Value offset = runtime.getWord(0);
    for (auto [size, index] :
         llvm::zip_equal(parts.sizes, adaptor.getIndices()))
      offset = LLVM::AddOp::create(
          rewriter, loc, LLVM::MulOp::create(rewriter, loc, offset, size),
          index);
    Type storage = getStorageType(type);
    Value element = LLVM::LoadOp::create(
        rewriter, loc, storage, runtime.advance(parts.data, storage, offset));
    if (op.getType().isInteger(1))
      element = LLVM::TruncOp::create(rewriter, loc, op.getType(), element);
    rewriter.replaceOp(op, element);
    return success();
  }
};

struct LowerDim final : RuntimePattern<tensor::DimOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(tensor::DimOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto type = dyn_cast<RankedTensorType>(op.getSource().getType());
    if (!type)
      return rewriter.notifyMatchFailure(op, "the rank is unknown");
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    SmallVector<Value> sizes = runtime.unpack(adaptor.getSource(), type).sizes;
    std::optional<int64_t> constant = op.getConstantIndex();
    Value result = runtime.getWord(0);
    for (auto [axis, size] : llvm::enumerate(sizes)) {
      if (constant) {
        result = *constant == static_cast<int64_t>(axis) ? size : result;
        continue;
      }
      Value isAxis = LLVM::ICmpOp::create(
          rewriter, op.getLoc(), LLVM::ICmpPredicate::eq, adaptor.getIndex(),
          runtime.getWord(static_cast<int64_t>(axis)));
      result =
          LLVM::SelectOp::create(rewriter, op.getLoc(), isAxis, size, result);
    }
    rewriter.replaceOp(op, result);
    return success();
  }
};

/// Static sizes are stored like dynamic ones, so a cast changes nothing.
template <typename OpT>
struct LowerCast final : RuntimePattern<OpT> {
  using RuntimePattern<OpT>::RuntimePattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Value source = adaptor.getOperands().front();
    if (source.getType() != this->getTypeConverter()->convertType(op.getType()))
      return rewriter.notifyMatchFailure(op,
                                         "the cast hides or reveals a rank");
    rewriter.replaceOp(op, source);
    return success();
  }
};

struct LowerView final : RuntimePattern<dynrt::ViewOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(dynrt::ViewOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    TensorParts source =
        runtime.unpack(adaptor.getSource(), op.getSource().getType());
    Value data = runtime.advance(source.data, getStorageType(op.getType()),
                                 adaptor.getOffset());
    rewriter.replaceOp(
        op,
        runtime.pack({source.buffer, data, adaptor.getSizes()}, op.getType()));
    return success();
  }
};
} // namespace

void dyn::populateTensorToLLVMPatterns(const LLVMTypeConverter &converter,
                                       RuntimeModule &module,
                                       RewritePatternSet &patterns) {
  patterns.add<LowerConstant<arith::ConstantOp>, LowerConstant<ConstantOp>,
               LowerEmpty, LowerPlaceholder, LowerFromElements, LowerExtract,
               LowerDim, LowerCast<tensor::CastOp>, LowerCast<ArrayCastOp>,
               LowerView>(converter, module);
}
