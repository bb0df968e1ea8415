//===- OpRegistry.h -----------------------------------------------------===//
//
// The importer of each of PyTorch's ops that is not decomposed.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORTTORCH_OPREGISTRY_H
#define DYNTENSOR_LIB_IMPORTTORCH_OPREGISTRY_H

#include "Node.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::dyn::torch {

/// Builds an op's results, which may still have other element types.
class Importer {
public:
  Importer() = default;
  Importer(Value (*single)(Node &)) : single(single) {}
  Importer(SmallVector<Value> (*several)(Node &)) : several(several) {}

  explicit operator bool() const { return single || several; }
  SmallVector<Value> operator()(Node &node) const {
    return single ? SmallVector<Value>{single(node)} : several(node);
  }

private:
  Value (*single)(Node &) = nullptr;
  SmallVector<Value> (*several)(Node &) = nullptr;
};

/// Each method takes names that are separated by spaces. One without a
/// namespace is ATen's, and one without an overload stands for all of them.
class OpRegistry {
public:
  static const OpRegistry &get();

  /// Adds an op on real numbers.
  void add(StringRef names, Importer importer);
  /// Adds an op that is linear in what it reads with `Argument::getOperand`,
  /// and so can be applied to each part of complex numbers.
  void addLinear(StringRef names, Importer importer);
  /// Adds the form of an op that has a complex argument or result.
  void addComplex(StringRef names, Importer importer);
  /// Adds an op that takes values as they are stored.
  void addGeneric(StringRef names, Importer importer);

  SmallVector<Value> import(StringRef op, Node &node) const;
  std::vector<StringRef> getNames() const;

private:
  struct Entry {
    Importer real, complex;
    bool isLinear = false;
  };

  void update(StringRef names, function_ref<void(Entry &)> change);

  llvm::StringMap<Entry> entries;
};

void registerActivationOps(OpRegistry &registry);
void registerComplexOps(OpRegistry &registry);
void registerControlFlowOps(OpRegistry &registry);
void registerCreationOps(OpRegistry &registry);
void registerElementwiseOps(OpRegistry &registry);
void registerIndexingOps(OpRegistry &registry);
void registerLayoutOps(OpRegistry &registry);
void registerLinearOps(OpRegistry &registry);
void registerNormalizationOps(OpRegistry &registry);
void registerNumberOps(OpRegistry &registry);
void registerQuantizationOps(OpRegistry &registry);
void registerRandomOps(OpRegistry &registry);
void registerRecurrentOps(OpRegistry &registry);
void registerReductionOps(OpRegistry &registry);
void registerResamplingOps(OpRegistry &registry);
void registerScatterOps(OpRegistry &registry);
void registerSelectionOps(OpRegistry &registry);
void registerVisionOps(OpRegistry &registry);
void registerWindowOps(OpRegistry &registry);

} // namespace mlir::dyn::torch

#endif // DYNTENSOR_LIB_IMPORTTORCH_OPREGISTRY_H
