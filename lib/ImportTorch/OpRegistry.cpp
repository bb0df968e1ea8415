//===- OpRegistry.cpp ---------------------------------------------------===//
//
// The importer of each of PyTorch's ops that is not decomposed.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

const OpRegistry &OpRegistry::get() {
  static const OpRegistry instance = [] {
    OpRegistry registry;
    registerActivationOps(registry);
    registerComplexOps(registry);
    registerControlFlowOps(registry);
    registerCreationOps(registry);
    registerElementwiseOps(registry);
    registerIndexingOps(registry);
    registerLayoutOps(registry);
    registerLinearOps(registry);
    registerNormalizationOps(registry);
    registerNumberOps(registry);
    registerQuantizationOps(registry);
    registerRandomOps(registry);
    registerRecurrentOps(registry);
    registerReductionOps(registry);
    registerResamplingOps(registry);
    registerScatterOps(registry);
    registerSelectionOps(registry);
    registerVisionOps(registry);
    registerWindowOps(registry);
    return registry;
  }();
  return instance;
}

void OpRegistry::update(StringRef names, function_ref<void(Entry &)> change) {
  for (StringRef name : llvm::split(names, ' '))
    change(entries[name.contains("::") ? name.str() : ("aten::" + name).str()]);
}

void OpRegistry::add(StringRef names, Importer importer) {
  update(names, [&](Entry &entry) { entry.real = importer; });
}

void OpRegistry::addLinear(StringRef names, Importer importer) {
  add(names, importer);
  update(names, [](Entry &entry) { entry.isLinear = true; });
}

void OpRegistry::addComplex(StringRef names, Importer importer) {
  update(names, [&](Entry &entry) { entry.complex = importer; });
}

void OpRegistry::addGeneric(StringRef names, Importer importer) {
  add(names, importer);
  addComplex(names, importer);
}

static SmallVector<Value> importByParts(Importer importer, Node &node) {
  node.part = Node::Part::Real;
  SmallVector<Value> results = importer(node);
  if (!node.getResultType().isComplex)
    return results;
  node.part = Node::Part::Imaginary;
  for (auto [real, imaginary] : llvm::zip_equal(results, importer(node)))
    real = Complex{node.wrap(real), node.wrap(imaginary)}.pack();
  return results;
}

SmallVector<Value> OpRegistry::import(StringRef op, Node &node) const {
  auto found = entries.find(entries.contains(op) ? op : op.split('.').first);
  if (found == entries.end())
    node.refuse("it is not supported");
  const Entry &entry = found->second;
  bool isComplex = node.isComplex();
  if (Importer importer = isComplex ? entry.complex : entry.real)
    return importer(node);
  if (!entry.isLinear)
    node.refuse(Twine("it is not supported on ") +
                (isComplex ? "complex" : "real") + " numbers");
  return importByParts(entry.real, node);
}

std::vector<StringRef> OpRegistry::getNames() const {
  return {entries.keys().begin(), entries.keys().end()};
}
