//===- Effects.h ----------------------------------------------------------===//
//
// What ops and functions do besides computing their results.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_EFFECTS_H
#define DYNTENSOR_DIALECT_DYN_EFFECTS_H

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/SmallBitVector.h"

namespace mlir::dyn {

/// On a function: the purity of a plain call of it.
constexpr StringLiteral kPurityAttrName = "dyn.purity";
/// On a function: its purity, reads and writes are inferred, not declared.
constexpr StringLiteral kInferredAttrName = "dyn.purity_inferred";
/// On a function: the positions of the arguments that it reads or writes.
constexpr StringLiteral kReadsAttrName = "dyn.reads";
constexpr StringLiteral kWritesAttrName = "dyn.writes";
/// On a function or a call: it counts as pure, whatever it does.
constexpr StringLiteral kForcePureAttrName = "dyn.force_pure";
/// On a call: a `PureCallAttr`.
constexpr StringLiteral kPureCallAttrName = "dyn.pure_call";
/// On a module: the names of the external functions that the host defines.
constexpr StringLiteral kHostFunctionsAttrName = "dyn.host_functions";

/// One reason why an op or a function is not pure.
struct Effect {
  enum class Kind : uint8_t { None, Unknown, Read, Write, Free, Other };

  explicit operator bool() const { return kind != Kind::None; }

  Kind kind = Kind::None;
  Purity purity = Purity::Pure;
  /// The op that has the effect, or the function that is declared to.
  Operation *op = nullptr;
  /// What is read, written or freed. Null if `op` is a function.
  Value memory = nullptr;
  /// If `op` is a call: the position at which it passes `memory`.
  unsigned argument = 0;
};

/// The memory that a value may refer to.
struct Origin {
  /// Returns true if that added anything.
  bool join(const Origin &other);

  /// The positions of the function's arguments.
  llvm::SmallBitVector arguments;
  /// Allocated while the function runs.
  bool isFresh = false;
  bool isGlobal = false;
  /// A global that never changes.
  bool isConstant = false;
  bool isUnknown = false;
};

/// What a call of a function does, with the first cause found of each effect.
struct EffectSummary {
  /// A summary without effects.
  explicit EffectSummary(FunctionOpInterface function);

  /// Returns the effect that decides the purity of a plain call.
  Effect getWorstEffect() const;
  Purity getPurity() const { return getWorstEffect().purity; }

  /// The worst effect other than an access to an argument.
  Effect other;
  /// Per argument.
  SmallVector<Effect, 0> reads;
  SmallVector<Effect, 0> writes;
  /// Per result.
  SmallVector<Origin, 1> results;
};

/// Derives the effects of ops from the summaries of the functions they call.
/// Subclasses decide how much is known about those.
class EffectModel {
public:
  /// With `assertsAreChecks`, `cf.assert` is as pure as a check of ours.
  explicit EffectModel(SymbolTableCollection &symbols,
                       bool assertsAreChecks = false)
      : symbols(symbols), assertsAreChecks(assertsAreChecks) {}
  virtual ~EffectModel() = default;

  /// Returns what callers may assume of `function`.
  virtual const EffectSummary &getSummary(FunctionOpInterface function) = 0;

  /// Returns null if `op` is not a call, or calls a value that is not constant.
  FunctionOpInterface getCallee(Operation *op);
  /// Returns the worst effect of `op` itself, apart from the ops nested in it.
  Effect getWorstEffect(Operation *op);
  Origin getOrigin(Value value);

  /// Returns a sentence that says where the effect is, and what.
  std::string describe(const Effect &effect);
  /// Adds notes that lead from `effect` down the call chain to its cause, and
  /// returns that cause.
  Effect explain(Effect effect, InFlightDiagnostic &diagnostic);
  /// Reports an effect that a dataflow block does not allow.
  InFlightDiagnostic emitDataflowError(const Effect &effect);

protected:
  /// Each of these adds to a function's summary, and returns true if it grew.
  /// \{
  bool addEffects(Operation *op, EffectSummary &summary);
  bool addBody(FunctionOpInterface function, EffectSummary &summary);
  /// \}

private:
  SmallVector<Effect> getEffects(Operation *op);
  SmallVector<Effect> getCallEffects(Operation *call);
  Origin getOrigin(Value value, SmallVectorImpl<Value> &allocations);
  Origin getOwnOrigin(Value value, SmallVectorImpl<Value> &sources);

  SymbolTableCollection &symbols;
  bool assertsAreChecks;
};

/// Returns false for the types whose values cannot refer to memory.
bool mayBeReference(Type type);
/// Returns true for a kernel call and for any op with `CallOpInterface`.
bool isCall(Operation *op);
/// Returns the operands that a call passes, one per argument of its callee.
OperandRange getCallArguments(Operation *call);
/// Visits the ops that run when `function` does, which those in a nested
/// function do not.
void walkBody(FunctionOpInterface function,
              function_ref<void(Operation *)> visit);

/// Returns true if the linker may put another body in the place of this one.
bool isReplaceable(FunctionOpInterface function);
/// Returns what the author claims. `unknown` is a claim only without a body.
std::optional<Purity> getDeclaredPurity(FunctionOpInterface function);
/// Returns what callers may assume of a function whose body does `body`.
EffectSummary applyDeclarations(FunctionOpInterface function,
                                EffectSummary body);

/// Returns how many operands and results of a call may refer to memory.
unsigned countMemRefs(Operation *call);

namespace detail {
void attachCallEffects(OperationName call);
LogicalResult verifyPurityAttribute(Operation *op, NamedAttribute attribute);
} // namespace detail

/// Makes ops with `CallOpInterface` report the effects that `dyn-infer-purity`
/// has recorded, so that upstream's passes merge, delete and hoist pure calls.
/// The ops must be registered, and must not state effects of their own.
template <typename... CallOpTs>
void attachCallEffects(MLIRContext &context) {
  (detail::attachCallEffects({CallOpTs::getOperationName(), &context}), ...);
}

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_EFFECTS_H
