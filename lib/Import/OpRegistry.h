//===- OpRegistry.h -------------------------------------------------------===//
//
// The ONNX ops that can be imported.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPREGISTRY_H
#define DYNTENSOR_LIB_IMPORT_OPREGISTRY_H

#include "Model/Schemas.h"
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

  /// Adds an op of ONNX Runtime, for which ONNX has no schema. The schema's
  /// name is that of the op, with any domain and a dot in front.
  void add(const Schema &schema, SmallVector<Value> (*importer)(Node &),
           StringRef limits = "");
  void add(const Schema &schema, Value (*importer)(Node &),
           StringRef limits = "");

  /// These return null for an op that is not supported.
  const Importer *lookup(const proto::NodeProto &node) const;
  const Importer *lookup(StringRef name) const;
  /// Returns null unless the op is one of ONNX Runtime's that is supported.
  const Schema *lookupOwnSchema(const proto::NodeProto &node) const;

  void printTable(raw_ostream &stream) const;

private:
  struct Entry {
    Importer importer;
    StringRef limits;
    std::optional<Schema> ownSchema = std::nullopt;
  };

  void insert(StringRef name, Entry entry);
  const Entry *find(const proto::NodeProto &node) const;

  llvm::StringMap<Entry> entries;
};

void registerActivationOps(OpRegistry &registry);
void registerAttentionOps(OpRegistry &registry);
void registerControlFlowOps(OpRegistry &registry);
void registerCreationOps(OpRegistry &registry);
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

namespace microsoft {
void registerAttentionOps(OpRegistry &registry);
void registerBlockWeightOps(OpRegistry &registry);
void registerDecoderOps(OpRegistry &registry);
void registerFusedOps(OpRegistry &registry);
void registerNormalizationOps(OpRegistry &registry);
void registerQuantizedOps(OpRegistry &registry);
} // namespace microsoft

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPREGISTRY_H
