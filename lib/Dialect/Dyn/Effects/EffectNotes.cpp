//===- EffectNotes.cpp ----------------------------------------------------===//
//
// Explains to the author of a program why something in it is not pure.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Effects.h"

using namespace mlir;
using namespace mlir::dyn;

using Kind = Effect::Kind;

/// A longer call chain is shown by its start and its end.
static constexpr size_t kMaxNotes = 16;

static std::string getSymbol(FunctionOpInterface function) {
  return ("@" + function.getName()).str();
}

static StringRef getVerb(Kind kind) {
  return kind == Kind::Read    ? "reads"
         : kind == Kind::Write ? "writes to"
                               : "frees";
}

static std::string describeDeclaration(FunctionOpInterface function,
                                       Kind kind) {
  std::optional<Purity> declared = getDeclaredPurity(function);
  if (!declared && !function.isExternal())
    return "may be replaced when it is linked, so its purity is unknown";
  if (!declared)
    return "has no body and declares no purity, so it is impure";
  if (declared != Purity::Pure)
    return ("is declared " + stringifyPurity(*declared)).str();
  return ("has no body, so a plain call " + getVerb(kind) +
          " its memref arguments")
      .str();
}

/// Returns what the op of `effect` does, as a sentence without a subject.
static std::string describeAction(EffectModel &model, const Effect &effect) {
  if (auto function = dyn_cast<FunctionOpInterface>(effect.op))
    return describeDeclaration(function, effect.kind);
  if (FunctionOpInterface callee = model.getCallee(effect.op)) {
    std::string text = "calls " + getSymbol(callee);
    if (effect.memory)
      return (text + ", which " + getVerb(effect.kind) + " its argument " +
              Twine(effect.argument))
          .str();
    return text + (effect.purity == Purity::Impure
                       ? ", which is impure"
                       : ", whose purity is unknown");
  }
  if (isCall(effect.op))
    return "calls a function value, whose purity is unknown";
  if (!effect.memory)
    return effect.kind == Kind::Unknown ? "does not state its effects"
                                        : "has a side effect";
  Origin origin = model.getOrigin(effect.memory);
  StringRef memory = origin.isGlobal          ? "a mutable global"
                     : origin.arguments.any() ? "an argument"
                     : origin.isUnknown       ? "memory of unknown origin"
                                              : "memory";
  return (getVerb(effect.kind) + " " + memory).str();
}

static StringRef suggestFix(const Effect &cause) {
  auto function = dyn_cast<FunctionOpInterface>(cause.op);
  if (function && function.isExternal() &&
      getDeclaredPurity(function) != Purity::Pure)
    return "declare the function `dyn.purity = #dyn.purity<pure>` if it is, or "
           "move the call out of the block";
  if (isCall(cause.op) && !cause.memory)
    return "bind the function with `dyn-bind-params`, mark the call "
           "`dyn.force_pure`, or move it out of the block";
  return "move the call out of the block, or mark it `dyn.force_pure` if its "
         "effects may be dropped or merged";
}

Effect EffectModel::explain(Effect effect, InFlightDiagnostic &diagnostic) {
  SmallVector<Effect> chain;
  while (FunctionOpInterface callee = getCallee(effect.op)) {
    const EffectSummary &summary = getSummary(callee);
    Effect next = !effect.memory              ? summary.other
                  : effect.kind == Kind::Read ? summary.reads[effect.argument]
                                              : summary.writes[effect.argument];
    effect = chain.emplace_back(next);
  }

  for (auto [depth, step] : llvm::enumerate(chain)) {
    if (depth + 1 < chain.size() && depth >= kMaxNotes) {
      if (depth == kMaxNotes)
        diagnostic.attachNote(step.op->getLoc())
            << "and so on, through " << chain.size() - 1 - depth
            << " more calls";
      continue;
    }
    diagnostic.attachNote(step.op->getLoc()) << describe(step);
  }
  return effect;
}

std::string EffectModel::describe(const Effect &effect) {
  if (auto function = dyn_cast<FunctionOpInterface>(effect.op))
    return getSymbol(function) + " " + describeAction(*this, effect);
  auto function = effect.op->getParentOfType<FunctionOpInterface>();
  return ("in " + getSymbol(function) + ", '" +
          effect.op->getName().getStringRef() + "' " +
          describeAction(*this, effect))
      .str();
}

InFlightDiagnostic EffectModel::emitDataflowError(const Effect &effect) {
  InFlightDiagnostic diagnostic =
      effect.op->emitOpError("must be pure inside a dataflow block, but it ")
      << describeAction(*this, effect);
  Effect cause = explain(effect, diagnostic);
  diagnostic.attachNote(effect.op->getLoc())
      << "to fix this, "
      << (isCall(effect.op) ? suggestFix(cause)
                            : "move the op out of the block");
  return diagnostic;
}
