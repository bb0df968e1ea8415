//===- ControlFlow.cpp ----------------------------------------------------===//
//
// Imports If, Loop and Scan.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../GraphImporter.h"
#include "../OpRegistry.h"
#include "Loops.h"
#include "Sequence.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static SmallVector<Value> importIf(Node &node) {
  const proto::GraphProto &onTrue = node.getGraph("then_branch");
  const proto::GraphProto &onFalse = node.getGraph("else_branch");
  if (onTrue.output_size() != onFalse.output_size())
    node.refuse("one branch has " + Twine(onTrue.output_size()) +
                " outputs, and the other " + Twine(onFalse.output_size()));
  bool isTrue =
      node.decide(node.unpackScalar(node.getInput(0), node.getI1Type()));
  return node.importSubgraph(isTrue ? onTrue : onFalse, {});
}

/// Returns the inputs in `[begin, end)`, whatever their kind.
static SmallVector<Value> getValues(Node &node, size_t begin, size_t end) {
  return llvm::map_to_vector(
      llvm::seq(begin, std::max(begin, end)),
      [&](size_t position) { return node.getValue(position); });
}

//===----------------------------------------------------------------------===//
// Loop
//===----------------------------------------------------------------------===//

/// A body may declare its step number and condition as vectors of one element.
static Value shapeAsDeclared(Node &node, Value scalar,
                             const proto::ValueInfoProto &input) {
  return input.type().tensor_type().shape().dim_size() == 1
             ? node.unsqueeze(scalar, 0)
             : scalar;
}

/// Returns the body's condition as an `i1`.
static Value unpackCondition(Node &node, Value condition) {
  ValueType type = ValueType::of(condition);
  if (!type.isTensor() || type.alternatives.size() != 1)
    node.refuse("the condition of the body must be a tensor of one rank, but "
                "is " +
                type.str());
  return node.unpackScalar(condition, node.getI1Type());
}

/// As in ONNX Runtime, the body's condition counts even if the loop has no
/// initial one.
static SmallVector<Value> importLoop(Node &node) {
  const proto::GraphProto &body = node.getGraph("body");
  auto declared = getTrueInputs(body);
  if (declared.size() < 2 || body.output().empty())
    node.refuse("the body must take a step number and a condition, and give a "
                "condition");
  Value count = node.hasInput(0) ? node.unpackSize(node.getInput(0))
                                 : node.index(INT64_MAX);
  if (node.hasInput(1)) {
    Value starts = node.unpackScalar(node.getInput(1), node.getI1Type());
    count = node.createOrFold<arith::SelectOp>(starts, count, node.index(0));
  }

  auto buildStep = [&](Value number, ValueRange carried) {
    SmallVector<Value> arguments = {
        shapeAsDeclared(node, node.packSizes(number, {}), *declared[0]),
        shapeAsDeclared(node, node.scalar(node.getI1Type(), 1), *declared[1])};
    llvm::append_range(arguments, carried);
    SmallVector<Value> outputs = node.importSubgraph(body, arguments);
    LoopStep step =
        splitOutputs(node, ArrayRef(outputs).drop_front(), carried.size());
    step.proceeds = unpackCondition(node, outputs.front());
    return step;
  };
  SmallVector<Value> initial = getValues(node, 2, node.getNumInputs());
  LoopResults loop;
  OpBuilder::InsertPoint before = node.saveInsertionPoint();
  if (std::optional<ImportError> error =
          attempt([&] { loop = buildLoop(node, count, initial, buildStep); })) {
    // A nested loop may read a sequence that is empty in the first step of the
    // loop around it, and take no steps itself then.
    bool hasScanOutputs =
        static_cast<size_t>(body.output_size()) > initial.size() + 1;
    if (hasScanOutputs || !node.getPath().getParent())
      throw ImportError(*error);
    node.restoreInsertionPoint(before);
    failUnless(node,
               node.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sle,
                                                count, node.index(0)),
               *error);
    return initial;
  }
  for (Value sequence : loop.sequences)
    loop.carried.push_back(stackScanOutput(node, sequence));
  return loop.carried;
}

//===----------------------------------------------------------------------===//
// Scan
//===----------------------------------------------------------------------===//

namespace {
struct ScanInput {
  Value tensor;
  int64_t axis;
  bool isReversed;
};
} // namespace

/// Returns an attribute with an entry per scanned value, by default zeros.
static SmallVector<int64_t> getScanList(Node &node, StringRef name,
                                        size_t count) {
  SmallVector<int64_t> list = node.getInts(name, SmallVector<int64_t>(count));
  if (list.size() != count)
    node.refuse("the attribute '" + name + "' must have " + Twine(count) +
                " entries, but has " + Twine(list.size()));
  return list;
}

static SmallVector<int64_t> getDirections(Node &node, StringRef name,
                                          size_t count) {
  SmallVector<int64_t> list = getScanList(node, name, count);
  if (llvm::any_of(list, [](int64_t entry) { return entry < 0 || entry > 1; }))
    node.refuse("each entry of the attribute '" + name + "' must be 0 or 1");
  return list;
}

/// Returns the position of the first scanned input, given that of the states.
static size_t getFirstScanned(Node &node, size_t firstState) {
  int64_t count = node.getInt("num_scan_inputs");
  auto available = static_cast<int64_t>(node.getNumInputs() - firstState);
  if (count < 1 || count > available)
    node.refuse("the attribute 'num_scan_inputs' must lie between 1 and " +
                Twine(available) + ", but is " + Twine(count));
  return node.getNumInputs() - count;
}

static void requireSize(Node &node, Value tensor, int64_t axis, Value expected,
                        const Twine &what) {
  Value size = node.getSize(tensor, axis);
  node.require(node.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, size,
                                                expected),
               "the inputs must have one " + what + ", but have {} and {}",
               {expected, size});
}

static LoopResults buildScan(Node &node, Value count, ValueRange states,
                             ArrayRef<ScanInput> inputs) {
  return buildLoop(node, count, states, [&](Value number, ValueRange carried) {
    SmallVector<Value> arguments = carried;
    for (const ScanInput &input : inputs)
      arguments.push_back(readStep(
          node, input.tensor, input.axis,
          input.isReversed ? countFromEnd(node, number, count) : number));
    return splitOutputs(node,
                        node.importSubgraph(node.getGraph("body"), arguments),
                        carried.size());
  });
}

/// In opset 8, every value has a batch axis in front, and each of its entries
/// is scanned alone, for a length of its own.
static SmallVector<Value> importBatchedScan(Node &node) {
  size_t firstScanned = getFirstScanned(node, /*firstState=*/1);
  Value lengths = node.getOptionalInput(0);
  auto tensors = llvm::map_to_vector(
      llvm::seq<size_t>(1, node.getNumInputs()),
      [&](size_t position) { return node.getInput(position); });
  ArrayRef<Value> states = ArrayRef(tensors).take_front(firstScanned - 1);
  ArrayRef<Value> scanned = ArrayRef(tensors).drop_front(states.size());
  auto directions = getDirections(node, "directions", scanned.size());

  Value batch = node.getSize(scanned.front(), 0);
  Value steps = node.getSize(scanned.front(), 1);
  for (Value tensor : tensors)
    requireSize(node, tensor, 0, batch, "batch size");
  for (Value tensor : scanned)
    requireSize(node, tensor, 1, steps, "length");
  if (lengths)
    requireSize(node, lengths, 0, batch, "batch size");

  auto scanEntry = [&](Value entry, ValueRange) {
    auto read = [&](Value tensor) { return readStep(node, tensor, 0, entry); };
    Value count = lengths ? node.unpackSize(read(lengths)) : steps;
    Value last = node.createOrFold<arith::SubIOp>(count, node.index(1));
    node.require(node.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult,
                                                  last, steps),
                 "a length must lie between 1 and {}, but is {}",
                 {steps, count});
    SmallVector<ScanInput> inputs;
    for (auto [tensor, direction] : llvm::zip_equal(scanned, directions))
      inputs.push_back({read(tensor), 0, direction == 1});
    auto [results, sequences] =
        buildScan(node, count, llvm::map_to_vector(states, read), inputs);
    for (Value sequence : sequences) {
      Value rows = stackScanOutput(node, sequence);
      SmallVector<Value> low(getRank(rows), node.index(0));
      SmallVector<Value> high = low;
      high.front() = node.createOrFold<arith::SubIOp>(steps, count);
      results.push_back(node.pad(rows, low, high));
    }
    return LoopStep{{}, results};
  };
  return llvm::map_to_vector(
      buildLoop(node, batch, {}, scanEntry).sequences,
      [&](Value sequence) { return stackScanOutput(node, sequence); });
}

static SmallVector<Value> importScan(Node &node) {
  if (node.getOpset() < 9)
    return importBatchedScan(node);
  size_t firstScanned = getFirstScanned(node, /*firstState=*/0);
  size_t inputCount = node.getNumInputs() - firstScanned;
  SmallVector<ScanInput> inputs;
  for (auto [position, axis, direction] : llvm::enumerate(
           getScanList(node, "scan_input_axes", inputCount),
           getDirections(node, "scan_input_directions", inputCount))) {
    Value tensor = node.getInput(firstScanned + position);
    inputs.push_back(
        {tensor, node.normalizeAxis(axis, getRank(tensor)), direction == 1});
  }
  Value count = node.getSize(inputs.front().tensor, inputs.front().axis);
  for (const ScanInput &input : llvm::drop_begin(inputs))
    requireSize(node, input.tensor, input.axis, count, "length");

  auto [results, sequences] =
      buildScan(node, count, getValues(node, 0, firstScanned), inputs);
  for (auto [sequence, axis, direction] : llvm::zip_equal(
           sequences, getScanList(node, "scan_output_axes", sequences.size()),
           getDirections(node, "scan_output_directions", sequences.size()))) {
    Value rows = stackScanOutput(node, sequence, axis);
    results.push_back(
        direction == 1
            ? reverseAxis(node, rows, node.normalizeAxis(axis, getRank(rows)))
            : rows);
  }
  return results;
}

void onnx::registerControlFlowOps(OpRegistry &registry) {
  registry.add("If", importIf);
  registry.add("Loop", importLoop);
  registry.add("Scan", importScan);
}
