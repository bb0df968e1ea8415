//===- CallsToLLVM.cpp ----------------------------------------------------===//
//
// Lowers checks, launches and other calls of the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/ElementTypes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "RuntimeBuilder.h"

using namespace mlir;
using namespace mlir::dyn;

namespace {
/// The words of the runtime's `Tensor`.
enum TensorWord : uint8_t {
  BufferWord,
  DataWord,
  ElementTypeWord,
  RankWord,
  FirstSizeWord
};
constexpr int64_t kTensorWords = FirstSizeWord + dyntensor::kMaxRank;

struct LowerCheck final : RuntimePattern<dynrt::CheckOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(dynrt::CheckOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Block *before = op->getBlock();
    Block *after = rewriter.splitBlock(before, op->getIterator());
    Block *failure =
        rewriter.createBlock(before->getParent(), before->getParent()->end());
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    ValueRange values = adaptor.getValues();
    runtime.call("fail", {runtime.getSite(), runtime.getString(op.getMessage()),
                          runtime.getWord(static_cast<int64_t>(values.size())),
                          runtime.spill(values)});
    LLVM::UnreachableOp::create(rewriter, op.getLoc());

    rewriter.setInsertionPointToEnd(before);
    LLVM::CondBrOp::create(rewriter, op.getLoc(), adaptor.getCondition(), after,
                           failure);
    rewriter.eraseOp(op);
    return success();
  }
};

struct LowerPoll final : RuntimePattern<dynrt::PollOp> {
  using RuntimePattern::RuntimePattern;

  /// A power of two.
  static constexpr int64_t kPeriod = 4096;

  LogicalResult
  matchAndRewrite(dynrt::PollOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    Location loc = op.getLoc();
    Value counter = runtime.getCounter();
    Value count = LLVM::AddOp::create(
        rewriter, loc,
        LLVM::LoadOp::create(rewriter, loc, rewriter.getI64Type(), counter),
        runtime.getWord(1));
    LLVM::StoreOp::create(rewriter, loc, count, counter);
    Value isDue = LLVM::ICmpOp::create(
        rewriter, loc, LLVM::ICmpPredicate::eq,
        LLVM::AndOp::create(rewriter, loc, count, runtime.getWord(kPeriod - 1)),
        runtime.getWord(0));

    Block *before = op->getBlock();
    Block *after = rewriter.splitBlock(before, op->getIterator());
    Block *due = rewriter.createBlock(after);
    runtime.call("poll", runtime.getSite());
    LLVM::BrOp::create(rewriter, loc, after);

    rewriter.setInsertionPointToEnd(before);
    LLVM::CondBrOp::create(rewriter, loc, isDue, due, ValueRange(), after,
                           ValueRange(),
                           std::pair<uint32_t, uint32_t>(1, kPeriod));
    rewriter.eraseOp(op);
    return success();
  }
};

struct LowerCall final : RuntimePattern<dynrt::CallOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(dynrt::CallOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    // Pipelines may run without the verifier.
    if (failed(op.verify()))
      return failure();
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    Location loc = op.getLoc();
    int64_t used = 0;
    auto store = [&](Value slot, int64_t word, Value value) {
      LLVM::StoreOp::create(rewriter, loc, value,
                            runtime.getWordAddress(slot, word));
    };
    auto load = [&](Value slot, int64_t word, Type type) -> Value {
      return LLVM::LoadOp::create(rewriter, loc, type,
                                  runtime.getWordAddress(slot, word));
    };
    auto reserve = [&](Type type) {
      auto tensor = dyn_cast<RankedTensorType>(type);
      int64_t first = std::exchange(used, used + (tensor ? kTensorWords : 1));
      Value slot = runtime.getWordAddress(runtime.getFrame(used), first);
      if (tensor) {
        // The type converter admits only tensors that the runtime knows.
        auto elementType = getRuntimeType(tensor.getElementType())
                               .value_or(dyntensor::ElementType());
        store(slot, ElementTypeWord,
              runtime.getWord(static_cast<int64_t>(elementType)));
        store(slot, RankWord, runtime.getWord(tensor.getRank()));
      }
      return slot;
    };

    SmallVector<Value> arguments = {runtime.getSite()};
    for (auto [type, value] :
         llvm::zip_equal(op.getOperandTypes(), adaptor.getArguments())) {
      auto tensor = dyn_cast<RankedTensorType>(type);
      Value argument = arguments.emplace_back(tensor ? reserve(tensor) : value);
      if (!tensor)
        continue;
      TensorParts parts = runtime.unpack(value, tensor);
      store(argument, BufferWord, parts.buffer);
      store(argument, DataWord, parts.data);
      for (auto [axis, size] : llvm::enumerate(parts.sizes))
        store(argument, FirstSizeWord + static_cast<int64_t>(axis), size);
    }
    SmallVector<Value> slots =
        llvm::map_to_vector(op.getResultTypes(), reserve);
    llvm::append_range(arguments, slots);
    runtime.call(op.getCallee(), arguments);

    SmallVector<Value> results;
    for (auto [type, slot] : llvm::zip_equal(op.getResultTypes(), slots)) {
      auto tensor = dyn_cast<RankedTensorType>(type);
      if (!tensor) {
        results.push_back(load(slot, 0, getTypeConverter()->convertType(type)));
        continue;
      }
      TensorParts parts{load(slot, BufferWord, runtime.getPointerType()),
                        load(slot, DataWord, runtime.getPointerType()),
                        {}};
      for (int64_t axis : llvm::seq(tensor.getRank()))
        parts.sizes.push_back(
            tensor.isDynamicDim(axis)
                ? load(slot, FirstSizeWord + axis, rewriter.getI64Type())
                : runtime.getWord(tensor.getDimSize(axis)));
      results.push_back(runtime.pack(parts, tensor));
    }
    rewriter.replaceOp(op, results);
    return success();
  }
};

struct LowerLaunch final : RuntimePattern<dynrt::LaunchOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(dynrt::LaunchOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RuntimeBuilder runtime = getRuntime(rewriter, op);
    Value destination = adaptor.getDestination();
    TensorParts result =
        destination ? runtime.unpack(destination, op.getType())
                    : runtime.allocate(op.getType(), adaptor.getSizes());
    SmallVector<Value> closure = {result.data};
    for (auto [type, value] : llvm::zip_equal(op.getArguments().getTypes(),
                                              adaptor.getArguments())) {
      auto tensor = dyn_cast<RankedTensorType>(type);
      closure.push_back(tensor ? runtime.unpack(value, tensor).data : value);
    }
    Value kernel = LLVM::AddressOfOp::create(
        rewriter, op.getLoc(), runtime.getPointerType(),
        getKernelEntryName(op.getKernel()));
    runtime.call("launch", {runtime.getSite(), kernel, runtime.spill(closure),
                            adaptor.getWork()});
    rewriter.replaceOp(op, runtime.pack(result, op.getType()));
    return success();
  }
};

/// Lowers `dynrt.retain` or `dynrt.release` to the function of that name.
template <typename OpT>
struct LowerReferenceCount final : RuntimePattern<OpT> {
  using RuntimePattern<OpT>::RuntimePattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RuntimeBuilder runtime = this->getRuntime(rewriter, op);
    runtime.call(op->getName().stripDialect(),
                 runtime.getBuffer(adaptor.getValue()));
    rewriter.eraseOp(op);
    return success();
  }
};
} // namespace

void dyn::populateCallsToLLVMPatterns(const LLVMTypeConverter &converter,
                                      RuntimeModule &module,
                                      RewritePatternSet &patterns) {
  patterns.add<LowerCheck, LowerPoll, LowerCall, LowerLaunch,
               LowerReferenceCount<dynrt::RetainOp>,
               LowerReferenceCount<dynrt::ReleaseOp>>(converter, module);
}
