//===- ChosenPatterns.cpp -------------------------------------------------===//
//
// The canonicalization patterns of upstream's that our passes run. A pattern is
// listed if a later stage gains by it and we know when it is right. One that a
// new version of MLIR adds or renames stays off until it is listed.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/CleanUp.h"
#include "Replacements.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// Preconditions that upstream does not test
//===----------------------------------------------------------------------===//

/// The sum of two constants may overflow where neither addition did.
static bool mayWrap(Operation *op) {
  auto flagged = cast<arith::ArithIntegerOverflowFlagsInterface>(op);
  return !flagged.hasNoSignedWrap() && !flagged.hasNoUnsignedWrap();
}

static unsigned getWidth(Value integer) {
  Type type = getElementTypeOrSelf(integer);
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

/// A cast there and back is no identity if the first one truncates.
static bool followsLosslessCast(Operation *op) {
  Operation *first = op->getOperand(0).getDefiningOp();
  return isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(first) &&
         getWidth(first->getOperand(0)) <= getWidth(first->getResult(0));
}

static ShapedType getTypeBeforeCast(Value shaped) {
  auto cast = shaped.getDefiningOp<tensor::CastOp>();
  return llvm::cast<ShapedType>(cast ? cast.getSource().getType()
                                     : shaped.getType());
}

/// The sizes of a tensor without a rank cannot be read at run time.
static bool measuresRankedTensor(Operation *op) {
  return getTypeBeforeCast(op->getOperand(0)).hasRank();
}

/// Upstream guesses anew which axes a slice drops.
static bool insertsEveryAxis(Operation *op) {
  return cast<ShapedType>(op->getOperand(0).getType()).getRank() ==
         cast<ShapedType>(op->getOperand(1).getType()).getRank();
}

/// A static size of the result might contradict the one that a cast hides.
static bool padsToOpenSizes(Operation *op) {
  auto pad = cast<tensor::PadOp>(op);
  return llvm::all_of_zip(
      pad.getSourceType().getShape(), pad.getResultType().getShape(),
      [](int64_t source, int64_t result) {
        return ShapedType::isStatic(source) || ShapedType::isDynamic(result);
      });
}

/// Returns true if a linalg op still verifies with the sizes that the casts
/// around it state. They may well disagree in a branch that is never taken.
static bool sizesAgree(Operation *op) {
  auto structured = dyn_cast_if_present<linalg::LinalgOp>(op);
  if (!structured)
    return false;
  SmallVector<int64_t> loops(structured.getNumLoops(), ShapedType::kDynamic);
  auto agrees = [&](AffineMap map, Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return !tensor ||
           llvm::all_of_zip(
               map.getResults(), tensor.getShape(),
               [&](AffineExpr expr, int64_t size) {
                 auto loop = dyn_cast<AffineDimExpr>(expr);
                 if (!loop || ShapedType::isDynamic(size))
                   return static_cast<bool>(loop);
                 int64_t known = std::exchange(loops[loop.getPosition()], size);
                 return ShapedType::isDynamic(known) || known == size;
               });
  };
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    AffineMap map = structured.getMatchingIndexingMap(&operand);
    if (isa<TensorType>(value.getType()) &&
        !(agrees(map, value.getType()) &&
          agrees(map, getTypeBeforeCast(value))))
      return false;
  }
  for (OpResult result : op->getResults())
    for (Operation *user : result.getUsers())
      if (isa<tensor::CastOp>(user) &&
          !agrees(structured.getIndexingMapMatchingResult(result),
                  user->getResult(0).getType()))
        return false;
  return true;
}

static bool canAbsorbCasts(Operation *op) {
  return isa<tensor::InsertOp>(op) || sizesAgree(op);
}

static bool producerCanAbsorb(Operation *cast) {
  return isa<RankedTensorType>(cast->getResult(0).getType()) &&
         sizesAgree(cast->getOperand(0).getDefiningOp());
}

//===----------------------------------------------------------------------===//
// The list
//===----------------------------------------------------------------------===//

namespace {
using Precondition = bool (*)(Operation *);

struct Choice {
  /// The names of patterns. One without a name goes by that of its op.
  std::vector<StringRef> patterns;
  Precondition precondition = nullptr;
};
} // namespace

static bool isChosenFrom(StringRef dialect) {
  return llvm::is_contained<StringRef>({"affine", "arith", "cf", "index",
                                        "linalg", "memref", "scf", "tensor",
                                        "vector"},
                                       dialect);
}

/// Known to be wrong, and so absent: `WhileMoveIfDown`, `ForOpTensorCastFolder`
/// (a loop may change the shape of what it carries), `TensorCastExtractSlice`,
/// that of `index.cmp`, and those that `Replacements.cpp` stands in for.
static std::vector<Choice> getChoices() {
  return {
      // arith
      {{"AddIAddConstant", "AddISubConstantLHS", "AddISubConstantRHS",
        "AddIMulNegativeOneLhs", "AddIMulNegativeOneRhs", "MulIMulIConstant",
        "SubILHSAddConstant", "SubILHSSubConstantLHS", "SubILHSSubConstantRHS",
        "SubIRHSAddConstant", "SubIRHSSubConstantLHS", "SubIRHSSubConstantRHS",
        "SubISubILHSRHSLHS"},
       mayWrap},
      {{"IndexCastOfIndexCast", "IndexCastUIOfIndexCastUI"},
       followsLosslessCast},
      {{"AndOfExtSI", "AndOfExtUI", "BitcastOfBitcast", "CmpIExtSI",
        "CmpIExtUI", "ExtSIOfExtUI", "IndexCastOfExtSI", "IndexCastUIOfExtUI",
        "OrOfExtSI", "OrOfExtUI", "RedundantSelectFalse", "RedundantSelectTrue",
        "SelectNotCond", "SelectToExtUI", "TruncIExtSIToExtSI",
        "TruncIExtUIToExtUI", "XOrINotCmpI", "XOrIOfExtSI", "XOrIOfExtUI"}},
      // cf
      {{"cf.assert", "cf.br", "cf.switch", "SimplifyConstCondBranchPred",
        "SimplifyCondBranchIdenticalSuccessors",
        "SimplifyPassThroughCondBranch"}},
      // linalg
      {{"InferStaticShapeOfOperands"}, sizesAgree},
      {{"FoldTensorCastConsumerOp"}, producerCanAbsorb},
      // memref
      {{"AllocaScopeInliner", "SimplifyAllocConst", "SimplifyDeadAlloc"}},
      // scf
      {{"CombineIfs", "CombineNestedIfs", "ConditionPropagation",
        "ConvertTrivialIfToSelect", "FoldConstantCase",
        "MakeRegionBranchOpSuccessorInputsDead",
        "RemoveDeadRegionBranchOpSuccessorInputs",
        "RemoveDuplicateSuccessorInputUses", "RemoveEmptyElseBranch",
        "RemoveStaticCondition", "ReplaceIfYieldWithConditionOrValue",
        "SingleBlockExecuteInliner", "WhileCmpCond", "WhileConditionTruth",
        "WhileOpAlignBeforeArgs"}},
      // tensor
      {{"ChainedTensorCast", "DimOfDestStyleOp", "ExtractElementFromIndexCast",
        "ExtractFromTensorCast", "ExtractSliceOpCastFolder",
        "FoldCollapseOfCastOp", "FoldEmptyTensorWithCastOp",
        "FoldEmptyTensorWithDimOp", "InferConcatOperandTypes",
        "InferConcatResultType", "ReplaceEmptyTensorStaticShapeDims",
        "SingleInputConcatOp", "StaticTensorGenerate"}},
      {{"DimOfCastOp"}, measuresRankedTensor},
      {{"FoldSourceTensorCast"}, padsToOpenSizes},
      {{"FoldTensorCastProducerOp"}, canAbsorbCasts},
      {{"InsertSliceOpCastFolder", "InsertSliceOpConstantArgumentFolder"},
       insertsEveryAxis},
      // vector
      {{"BroadcastFolder", "ElideSingleElementReduction",
        "ExtractOpFromBroadcast", "GatherFolder", "MaskedLoadFolder",
        "MaskedStoreFolder", "ShuffleInterleave", "ShuffleSplat"}},
  };
}

/// Returns the name of a pattern's class, without scopes or template arguments.
static StringRef getName(const Pattern &pattern) {
  StringRef name = pattern.getDebugName().split('<').first;
  if (name.empty() && pattern.getRootKind())
    return pattern.getRootKind()->getStringRef();
  return name.contains(':') ? name.rsplit(':').second : name;
}

namespace {
class GuardedPattern final : public RewritePattern {
public:
  GuardedPattern(std::unique_ptr<RewritePattern> guarded,
                 Precondition precondition)
      : RewritePattern(*guarded), guarded(std::move(guarded)),
        precondition(precondition) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!precondition(op))
      return rewriter.notifyMatchFailure(op, "the rewrite might be wrong");
    return guarded->matchAndRewrite(op, rewriter);
  }

private:
  std::unique_ptr<RewritePattern> guarded;
  Precondition precondition;
};
} // namespace

static void addChosen(RewritePatternSet &patterns, RewritePatternSet offered) {
  llvm::StringMap<Precondition> chosen;
  for (const Choice &choice : getChoices())
    for (StringRef name : choice.patterns)
      chosen[name] = choice.precondition;
  for (std::unique_ptr<RewritePattern> &pattern : offered.getNativePatterns()) {
    auto found = chosen.find(getName(*pattern));
    if (found == chosen.end())
      continue;
    if (found->second)
      patterns.add<GuardedPattern>(std::move(pattern), found->second);
    else
      patterns.add(std::move(pattern));
  }
}

void dyn::populateCleanUpPatterns(RewritePatternSet &patterns,
                                  ArrayRef<StringRef> ops) {
  MLIRContext *context = patterns.getContext();
  RewritePatternSet offered(context);
  for (StringRef op : ops) {
    OperationName name(op, context);
    name.getCanonicalizationPatterns(
        isChosenFrom(name.getDialectNamespace()) ? offered : patterns, context);
  }
  addChosen(patterns, std::move(offered));
}

void dyn::populateCleanUpPatterns(RewritePatternSet &patterns) {
  MLIRContext *context = patterns.getContext();
  RewritePatternSet offered(context);
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(
        isChosenFrom(dialect->getNamespace()) ? offered : patterns);
  addChosen(patterns, std::move(offered));
  populateCleanUpPatterns(
      patterns, llvm::map_to_vector(
                    context->getRegisteredOperations(),
                    [](OperationName name) { return name.getStringRef(); }));
  populateReplacementPatterns(patterns);
}
