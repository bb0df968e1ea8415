//===- OpRegistry.h -------------------------------------------------------===//
//
// The ONNX ops that can be imported.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPREGISTRY_H
#define DYNTENSOR_LIB_IMPORT_OPREGISTRY_H

#include "Node.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::dyn::onnx {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 29;

class OpRegistry {
public:
  /// Returns the node's outputs; optional ones that it does not ask for may be
  /// missing from the end.
  using Importer = std::function<SmallVector<Value>(Node &)>;

  static const OpRegistry &get();

  /// `limits` says, for the manual, what of the standard is not supported.
  void add(StringRef name, SmallVector<Value> (*importer)(Node &),
           StringRef limits = "");
  void add(StringRef name, Value (*importer)(Node &), StringRef limits = "");

  /// Returns null for an op that is not supported.
  const Importer *lookup(const proto::NodeProto &node) const;

  void printTable(raw_ostream &stream) const;

private:
  struct Entry {
    Importer importer;
    StringRef limits;
  };

  void insert(StringRef name, Entry entry);

  llvm::StringMap<Entry> entries;
};

void registerActivationOps(OpRegistry &registry);
void registerAttentionOps(OpRegistry &registry);
void registerControlFlowOps(OpRegistry &registry);
void registerCreationOps(OpRegistry &registry);
void registerEinsumOps(OpRegistry &registry);
void registerElementwiseOps(OpRegistry &registry);
void registerGGUFOps(OpRegistry &registry);
void registerIndexingOps(OpRegistry &registry);
void registerLayoutOps(OpRegistry &registry);
void registerLinearOps(OpRegistry &registry);
void registerLossOps(OpRegistry &registry);
void registerNormalizationOps(OpRegistry &registry);
void registerPackingOps(OpRegistry &registry);
void registerQuantizationOps(OpRegistry &registry);
void registerRandomOps(OpRegistry &registry);
void registerRecurrentOps(OpRegistry &registry);
void registerReductionOps(OpRegistry &registry);
void registerResamplingOps(OpRegistry &registry);
void registerSelectionOps(OpRegistry &registry);
void registerSequenceOps(OpRegistry &registry);
void registerSignalOps(OpRegistry &registry);
void registerSlicingOps(OpRegistry &registry);
void registerStatefulOps(OpRegistry &registry);
void registerTextOps(OpRegistry &registry);
void registerWindowOps(OpRegistry &registry);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPREGISTRY_H
