//===- demo-opt.cpp -------------------------------------------------------===//
//
// Runs DynTensor's passes on programs that use an op of another project.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Pipelines.h"
#include "DynTensor/Dialect/Dyn/DynInterfaces.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

#include "DemoDialect.h.inc"
#define GET_OP_CLASSES
#include "DemoOps.h.inc"

#include "DemoDialect.cpp.inc"
#define GET_OP_CLASSES
#include "DemoOps.cpp.inc"

using namespace mlir;
using namespace demo;

void DemoDialect::initialize() { addOperations<StutterOp>(); }

LogicalResult StutterOp::inferShapes(dyn::ShapeInference &shapes) {
  return shapes.addResult(shapes.getShape(getInput()).front() * 2);
}

Value StutterOp::buildElement(dyn::ElementBuilder &builder,
                              ValueRange indices) {
  return builder.read(getInput(), builder.make<arith::DivUIOp>(
                                      indices.front(), builder.getIndex(2)));
}

dyn::Purity StutterOp::getPurity() {
  return getTraced() ? dyn::Purity::Impure : dyn::Purity::Pure;
}

int main(int argc, char **argv) {
  dyn::registerPasses();
  DialectRegistry registry;
  dyn::registerDialects(registry);
  registry.insert<DemoDialect>();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "Demo optimizer\n", registry));
}
