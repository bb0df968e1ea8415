//===- OutlineKernels.cpp -------------------------------------------------===//
//
// Moves each chain of kernels, and each attention, into a function on flat
// buffers, and launches it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Work.h"
#include "Attention/AttentionPlan.h"
#include "DynTensor/Codegen/Passes.h"
#include "KernelFunction.h"
#include "ParallelLoop.h"
#include "Schedule/TargetAttr.h"
#include "Slots.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using kernel::AttentionOp;

static Location getLocation(const Chain &chain) {
  return FusedLoc::get(chain.back().kernel->getContext(),
                       llvm::map_to_vector(chain, [](const Stage &stage) {
                         return stage.kernel->getLoc();
                       }));
}

namespace {
class Outliner {
public:
  explicit Outliner(ModuleOp module) : symbols(module) {}

  LogicalResult outline(const Chain &chain);
  LogicalResult outline(AttentionOp op);

private:
  /// Adds `function` to the module unless an equal one is there. Returns the
  /// name, or null after an error.
  StringAttr define(KernelFunction &function);

  SymbolTable symbols;
  /// Two functions are the same if they print the same.
  llvm::StringMap<StringAttr> namesByText;
};
} // namespace

StringAttr Outliner::define(KernelFunction &function) {
  FailureOr<OwningOpRef<func::FuncOp>> finished = function.finish();
  if (failed(finished))
    return {};
  std::string text;
  llvm::raw_string_ostream stream(text);
  (*finished)->print(stream,
                     OpPrintingFlags().enableDebugInfo(false).assumeVerified());
  StringAttr &name = namesByText[text];
  if (!name) {
    (*finished)->setName("kernel" + std::to_string(namesByText.size()));
    name = symbols.insert(finished->release());
  }
  return name;
}

LogicalResult Outliner::outline(const Chain &chain) {
  FormulaOp last = chain.back().kernel;
  ImplicitLocOpBuilder host(getLocation(chain), last.getOperation());
  std::unique_ptr<ChainLoops> loops =
      chain.size() > 1 ? ChainLoops::create(host, chain) : nullptr;
  KernelFunction function(host, last);
  auto locate = [&](ImplicitLocOpBuilder &builder, Value tensor,
                    ValueRange indices) -> std::pair<Value, Value> {
    if (Value scratch = loops ? loops->getScratch(tensor) : Value())
      return {function.getBuffer(scratch),
              loops->locate(builder, tensor, indices)};
    return function.locate(builder, tensor, indices);
  };
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(host.getLoc(), function.getBody());
  auto buildStages = [&] {
    for (const Stage &stage : chain)
      buildParallelLoop(
          builder, stage, loops.get(), [&](Value element, ValueRange indices) {
            KernelFunction::store(
                builder, element,
                locate(builder, stage.kernel.getResult(), indices));
          });
    KernelFunction::flattenReads(*builder.getBlock(), locate);
  };
  if (loops) {
    Value locks = function.getBuffer(loops->getLocks());
    loops->buildLoops(builder, function.getShare()[0], function.getShare()[1],
                      locks, buildStages);
  } else {
    buildStages();
  }
  StringAttr name = define(function);
  if (!name)
    return failure();

  IndexBuilder math(host);
  Value work = math.constant(0);
  for (const Stage &stage : chain)
    work = math.add(buildWork(host, stage.kernel), work);
  dynrt::LaunchOp launch = function.buildLaunch(name, last.getSizes(), work);
  if (loops)
    launch->setAttr(dynrt::kRowAxesAttrName,
                    host.getDenseI64ArrayAttr(chain.back().rowAxes));
  last->replaceAllUsesWith(launch);
  for (Stage stage : llvm::reverse(chain))
    stage.kernel.erase();
  return success();
}

/// Returns the tensors behind the `buffers` of `op`.
static SmallVector<Value> allocateBuffers(ImplicitLocOpBuilder &host,
                                          AttentionOp op, Value threads) {
  IndexBuilder math(host);
  AttentionSizes sizes(host, op);
  SlotLayout layout(op);
  Value splitGroups = host.createOrFold<arith::SelectOp>(
      sizes.hasFewRows, sizes.groups, math.constant(0));
  return {op.getResult(),
          allocateScratch(
              host, host.getF32Type(),
              {threads, math.constant(1), math.constant(layout.elements)}),
          allocateLocks(host, threads),
          allocateScratch(host, host.getF32Type(),
                          {math.multiply(splitGroups, sizes.rows), sizes.blocks,
                           math.constant(layout.recordElements)}),
          allocateCounters(host, splitGroups)};
}

LogicalResult Outliner::outline(AttentionOp op) {
  FailureOr<Target> target = getTarget(op, /*features=*/"");
  if (failed(target))
    return failure();
  if (!op.getSchedule())
    op.setScheduleAttr(chooseSchedule(op, *target));
  ImplicitLocOpBuilder host(op.getLoc(), op);
  KernelFunction function(host, op.getResult());
  Value threads = buildThreadCount(host);
  auto buffers = llvm::map_to_vector(
      allocateBuffers(host, op, threads),
      [&](Value tensor) { return function.getBuffer(tensor); });

  auto builder = OpBuilder::atBlockEnd(function.getBody());
  auto moved = AttentionOp::create(builder, op.getLoc(), TypeRange(),
                                   op->getOperands(), op.getProperties());
  IRMapping mapping;
  for (auto [from, to] : llvm::zip_equal(op->getRegions(), moved->getRegions()))
    from.cloneInto(&to, mapping);
  moved.getThreadsMutable().assign(threads);
  moved.getBuffersMutable().assign(buffers);
  KernelFunction::flattenReads(
      *function.getBody(),
      [&](ImplicitLocOpBuilder &reader, Value tensor, ValueRange indices) {
        return function.locate(reader, tensor, indices);
      });
  StringAttr name = define(function);
  if (!name)
    return failure();
  IRRewriter(host).replaceOp(
      op, function.buildLaunch(name, op.getSizes(), buildWork(host, op)));
  return success();
}

namespace {
struct OutlineKernelsPass final
    : dyn::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    Outliner outliner(getOperation());
    for (AttentionOp op : collectAttentions(getOperation()))
      if (failed(outliner.outline(op)))
        return signalPassFailure();
    for (const Chain &chain : formChains(getOperation()))
      if (failed(outliner.outline(chain)))
        return signalPassFailure();
  }
};
} // namespace
