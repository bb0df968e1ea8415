//===- Path.h -------------------------------------------------------------===//
//
// The tree of run-time branches along which a graph is specialised.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_PATH_H
#define DYNTENSOR_LIB_IMPORT_PATH_H

#include "DynTensor/Builder/TensorBuilder.h"
#include "Protos.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::dyn::onnx {

/// Runs `action`, and returns the error if it only rules out one path.
std::optional<ImportError> attempt(function_ref<void()> action);
/// Defers an error to run time, where it is raised unless `condition` holds.
void failUnless(OpBuilder &builder, Value condition, const ImportError &error);

class Path;

/// A branch on the value of an integer. Its arms are built apart from the
/// function, since its result types are known only when it is closed.
struct Fork {
  auto getLiveArms() const;

  Location loc;
  Value selector;
  SmallVector<int64_t> cases;
  std::vector<std::unique_ptr<Path>> arms;
  /// The values that are defined in the arms and are still needed.
  llvm::SetVector<StringRef> defined;
  /// The values from outside whose rank is known in the arms.
  llvm::StringSet<> narrowed;
  /// The arm to which the node that made this fork goes on its next run.
  size_t nextArm = 0;
  /// Whether nodes after that one have been imported in the arms.
  bool isExtended = false;
};

/// A straight run of code, and the names that it defines. It may end in an open
/// fork. Code that does not depend on that fork can still be added before it.
class Path {
public:
  using NamePredicate = function_ref<bool(StringRef)>;

  /// Starts a graph at the insertion point of `builder`. It sees the names of
  /// `enclosing`, which may be null.
  Path(const TensorBuilder &builder, Path *enclosing)
      : builder(builder), parent(enclosing) {}
  /// Starts an arm of the fork of `parent`.
  Path(Path &parent, Fork &owner);

  const TensorBuilder &getBuilder() const { return builder; }
  Path *getParent() const { return parent; }

  /// Returns null for an unknown name.
  Value lookup(StringRef name) const;
  void define(StringRef name, Value value);
  /// Rebinds a name to the same tensor with a rank.
  void narrow(StringRef name, Value value);

  /// Opens a fork. `selector` must be equal to one of `cases`.
  void split(Location loc, Value selector, ArrayRef<int64_t> cases);
  /// Closes all forks below this path, which keep the values that `isNeeded`.
  void close(NamePredicate isNeeded);
  /// Closes the forks whose arms would import the values that `isUsedLater` in
  /// the same way.
  void closeSettled(NamePredicate isUsedLater, NamePredicate isNeeded);
  size_t countLeaves() const;

private:
  void inlineInto(TensorBuilder &target);
  SmallVector<Value> buildBranches(ArrayRef<std::pair<int64_t, Path *>> arms,
                                   ArrayRef<SmallVector<Value>> results);

  /// Holds the code of an arm. The code of `fork` uses it, so must go first.
  Region region;
  TensorBuilder builder;
  Path *parent;
  /// The fork of which this is an arm.
  Fork *owner = nullptr;
  llvm::StringMap<Value> values;

public:
  std::unique_ptr<Fork> fork;
  /// Why this arm cannot be taken.
  std::optional<ImportError> error;
};

inline auto Fork::getLiveArms() const {
  return llvm::make_filter_range(llvm::make_pointee_range(arms),
                                 [](const Path &arm) { return !arm.error; });
}

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_PATH_H
