//===- OpRegistry.cpp -----------------------------------------------------===//
//
// The ONNX ops that can be imported.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn::onnx;

bool dyn::onnx::isDefaultDomain(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

const OpRegistry &OpRegistry::get() {
  static const OpRegistry registry = [] {
    OpRegistry all;
    registerActivationOps(all);
    registerAttentionOps(all);
    registerControlFlowOps(all);
    registerCreationOps(all);
    registerElementwiseOps(all);
    registerIndexingOps(all);
    registerLayoutOps(all);
    registerLinearOps(all);
    registerNormalizationOps(all);
    registerQuantizationOps(all);
    registerRecurrentOps(all);
    registerReductionOps(all);
    registerResamplingOps(all);
    registerSelectionOps(all);
    registerSequenceOps(all);
    registerSignalOps(all);
    registerSlicingOps(all);
    registerWindowOps(all);
    return all;
  }();
  return registry;
}

const OpRegistry::Importer *
OpRegistry::lookup(const proto::NodeProto &node) const {
  auto entry = importers.find(node.op_type());
  return isDefaultDomain(node.domain()) && entry != importers.end()
             ? &entry->second
             : nullptr;
}
