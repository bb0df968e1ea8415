//===- Purity.h -----------------------------------------------------------===//
//
// Infers the effects of functions over the call graph.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_ANALYSIS_PURITY_H
#define DYNTENSOR_ANALYSIS_PURITY_H

#include "DynTensor/Dialect/Dyn/Effects.h"

#include <deque>

namespace mlir::dyn {

/// The least summaries that agree with all bodies and declarations under one
/// op. Ignores what `dyn-infer-purity` has recorded. Needs time linear in the
/// size of the program, and no stack for the depth of its calls.
class PurityAnalysis final : public EffectModel {
public:
  explicit PurityAnalysis(Operation *root, bool assertsAreChecks = false);

  const EffectSummary &getSummary(FunctionOpInterface function) override;
  /// Returns what the body does, whatever the function declares.
  const EffectSummary &getBodySummary(FunctionOpInterface function);
  /// Returns true if `op` and all ops nested in it are known to be pure.
  bool isPure(Operation *op);
  /// Returns true if a call is sure to end, and cannot fail.
  bool alwaysReturns(Operation *call);
  /// Returns true if a call must be neither merged nor deleted even if it is
  /// pure: it reaches a `dyn.assert`, or passes memory to what is forced pure.
  /// After bufferization, such memory holds the operands and results.
  bool mustStay(Operation *call);

private:
  struct Node {
    explicit Node(FunctionOpInterface function);

    FunctionOpInterface function;
    EffectSummary body;
    EffectSummary summary;
    /// Each call of this function, with the node that holds it.
    SmallVector<std::pair<Node *, Operation *>, 1> calls;
    unsigned calleeCount = 0;
    bool alwaysReturns = false;
    bool asserts = false;
    /// An override may conceal what it does to the memory that it is passed.
    bool hidesAccesses = false;
  };

  Node &getNode(FunctionOpInterface function) {
    return *nodesByOp.at(function);
  }
  std::vector<Node *> sortCalleesFirst();
  void propagateEffects(std::vector<Node *> round);
  void findFunctionsToKeep();
  bool isForced(Operation *call);
  bool bodyAlwaysReturns(FunctionOpInterface function);

  SymbolTableCollection symbolTables;
  std::deque<Node> nodes;
  DenseMap<Operation *, Node *> nodesByOp;
};

/// Returns true if `op` itself, apart from the ops nested in it, may fail or
/// never end. Unlike `isSpeculatable`, it knows that an index out of bounds or
/// a remainder by zero does not merely give poison.
bool mayNotReturn(Operation *op);

/// Returns true if `op` is or implies an integer division that the CPU may trap
/// on.
bool mayTrap(Operation *op);
/// Returns true for an integer division or remainder.
bool isDivision(Operation *op);
bool isSignedDivision(Operation *op);

} // namespace mlir::dyn

#endif // DYNTENSOR_ANALYSIS_PURITY_H
