//===- Sequence.cpp -------------------------------------------------------===//
//
// Imports ops on sequences and optionals, which become tensor arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Sequence.h"

#include "../MainGraph.h"
#include "../OpRegistry.h"
#include "Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value getSequence(Node &node, size_t position) {
  Value sequence = node.getPresentValue(position);
  if (!ValueType::of(sequence).isSequence)
    node.refuse("input " + Twine(position) + " must be a sequence, but is " +
                ValueType::of(sequence).str());
  return sequence;
}

static Value getArray(Value sequence) { return getStorage(sequence).front(); }

static Value getLength(Node &node, Value sequence) {
  return ArraySizeOp::create(node, node.getIndexType(), getArray(sequence));
}

static Value createSequence(Node &node, Type elementType) {
  ValueType type = ValueType{elementType, {}}.getSequence();
  Value array = ArrayCreateOp::create(node, type.getStorageTypes().front());
  return type.load(node, array);
}

static Value readItem(Node &node, Value sequence, Value position) {
  ValueType type = ValueType::of(sequence).getItem();
  if (type.alternatives.empty())
    node.fail("the sequence is empty");
  Value item = ArrayReadOp::create(node, type.getTensorType(),
                                   getArray(sequence), position);
  return type.load(node, item);
}

/// Inserts before `position`, or at the end if that is null. The type of the
/// sequence widens to admit the item.
static Value insertItem(Node &node, Value sequence, Value item,
                        Value position = {}) {
  ValueType itemType = ValueType::of(item);
  std::optional<ValueType> type =
      ValueType::of(sequence).join(itemType.getSequence());
  if (!itemType.isTensor() || !type)
    node.refuse("cannot put " + itemType.str() + " into " +
                ValueType::of(sequence).str());
  Value array = type->store(node, sequence).front();
  item = type->getItem().store(node, item).front();
  if (position)
    array = ArrayInsertOp::create(node, array.getType(), array, position, item);
  else
    array = ArrayAppendOp::create(node, array.getType(), array, item);
  return type->load(node, array);
}

//===----------------------------------------------------------------------===//
// Items
//===----------------------------------------------------------------------===//

static Value importSequenceEmpty(Node &node) {
  return createSequence(
      node, importElementType(node.getLoc(),
                              node.getInt("dtype", proto::TensorProto::FLOAT)));
}

static Value importSequenceConstruct(Node &node) {
  Value sequence =
      createSequence(node, ValueType::of(node.getValue(0)).getNominalType());
  for (size_t position : llvm::seq(node.getNumInputs()))
    sequence = insertItem(node, sequence, node.getPresentValue(position));
  return sequence;
}

static Value importSequenceInsert(Node &node) {
  Value position =
      node.hasInput(2) ? node.unpackSize(node.getInput(2)) : Value();
  Value sequence = getSequence(node, 0);
  return insertItem(node, sequence, node.getPresentValue(1), position);
}

static Value importSequenceErase(Node &node) {
  Value position =
      node.hasInput(1) ? node.unpackSize(node.getInput(1)) : node.index(-1);
  Value sequence = getSequence(node, 0);
  Value array = getArray(sequence);
  array = ArrayEraseOp::create(node, array.getType(), array, position);
  return ValueType::of(sequence).load(node, array);
}

static Value importSequenceAt(Node &node) {
  Value position = node.unpackSize(node.getInput(1));
  return readItem(node, getSequence(node, 0), position);
}

static Value importSequenceLength(Node &node) {
  return node.packSizes(getLength(node, getSequence(node, 0)), {});
}

static SmallVector<Value> importSequenceMap(Node &node) {
  SmallVector<Value> inputs = {getSequence(node, 0)};
  Value count = getLength(node, inputs.front());
  auto isSequence = [](Value input) { return ValueType::of(input).isSequence; };
  for (size_t position : llvm::seq<size_t>(1, node.getNumInputs())) {
    inputs.push_back(node.getPresentValue(position));
    if (!isSequence(inputs.back()))
      continue;
    Value length = getLength(node, inputs.back());
    node.require(
        arith::CmpIOp::create(node, arith::CmpIPredicate::eq, length, count),
        "input " + Twine(position) + " has {} items, but input 0 has {}",
        {length, count});
  }

  const proto::GraphProto &body = node.getGraph("body");
  // Without items there is nothing to type the body with.
  if (ValueType::of(inputs.front()).alternatives.empty())
    return llvm::map_to_vector(
        body.output(), [&](const proto::ValueInfoProto &output) {
          return createSequence(
              node, importValueType(node.getLoc(), output.type()).elementType);
        });
  auto buildStep = [&](Value number, ValueRange) {
    auto arguments = llvm::map_to_vector(inputs, [&](Value input) {
      return isSequence(input) ? readItem(node, input, number) : input;
    });
    return LoopStep{{}, node.importSubgraph(body, arguments)};
  };
  return buildLoop(node, count, {}, buildStep).sequences;
}

//===----------------------------------------------------------------------===//
// Splitting and joining
//===----------------------------------------------------------------------===//

static Value importSplitToSequence(Node &node) {
  Value given = node.getInput(0);
  ValueType type = ValueType::of(given);
  Value input = getStorage(given).front();
  int64_t axis = node.getAxis(getRank(input), 0);
  Value lengths =
      node.hasInput(1) ? node.getInput(1) : node.scalar(node.getI64Type(), 1);
  // The standard ignores `keepdims` where lengths are given, but PyTorch
  // exports `unbind` with a length of 1, and ONNX Runtime then honours it.
  if (!node.getInt("keepdims", 1) && getRank(lengths) == 0 &&
      matchPattern(lengths, m_One()))
    return type.loadDerived(node, ArrayUnstackOp::create(node, input, axis));
  Type lengthType = getElementTypeOrSelf(lengths);
  if (getRank(lengths) > 1 ||
      !(lengthType.isSignlessInteger(32) || lengthType.isSignlessInteger(64)))
    node.fail("the lengths must be an integer or a vector of them, but are " +
              toString(lengths.getType()));
  return type.loadDerived(node,
                          ArraySplitOp::create(node, input, lengths, axis));
}

/// Specialises for the rank of the first item. Joining checks the others.
static RankedTensorType getJoinedItemType(Node &node, Value sequence) {
  ValueType type = ValueType::of(sequence);
  if (type.alternatives.size() == 1)
    return type.alternatives.front();
  Value first = getStorage(readItem(node, sequence, node.index(0))).front();
  return type.getAlternative(node.specialize(
      tensor::RankOp::create(node, first), type.getRanks(),
      "the items have rank {}, but a rank that the model does not declare may "
      "be at most " +
          Twine(kMaxOpenRank)));
}

/// Returns the type of items joined along `axis`, which is new or theirs.
static Type getJoinedType(RankedTensorType item, int64_t axis, bool isNewAxis) {
  SmallVector<int64_t> shape(item.getShape());
  if (isNewAxis)
    shape.insert(shape.begin() + axis, ShapedType::kDynamic);
  else
    shape[axis] = ShapedType::kDynamic;
  return item.clone(shape);
}

static Value importConcatFromSequence(Node &node) {
  Value sequence = getSequence(node, 0);
  RankedTensorType item = getJoinedItemType(node, sequence);
  bool isNewAxis = node.getInt("new_axis", 0) != 0;
  int64_t axis = node.getAxis(item.getRank() + isNewAxis);
  Type type = getJoinedType(item, axis, isNewAxis);
  Value joined;
  if (isNewAxis)
    joined = ArrayStackOp::create(node, type, getArray(sequence), axis);
  else
    joined = ArrayConcatOp::create(node, type, getArray(sequence), axis);
  return ValueType::of(sequence).loadDerived(node, joined);
}

Value onnx::stackScanOutput(Node &node, Value sequence, int64_t axis) {
  ValueType type = ValueType::of(sequence);
  bool hasNoRank = type.alternatives.size() > 1 &&
                   node.decide(arith::CmpIOp::create(
                       node, arith::CmpIPredicate::eq,
                       getLength(node, sequence), node.index(0)));
  RankedTensorType item =
      hasNoRank ? type.alternatives.back() : getJoinedItemType(node, sequence);
  Value array = hasNoRank ? ArrayCreateOp::create(node, ArrayType::get(item))
                          : getArray(sequence);
  axis = node.normalizeAxis(axis, item.getRank() + 1);
  return type.loadDerived(
      node,
      ArrayStackOp::create(node, getJoinedType(item, axis, /*isNewAxis=*/true),
                           array, axis, /*allow_empty=*/true));
}

//===----------------------------------------------------------------------===//
// Optionals
//===----------------------------------------------------------------------===//

static Value importOptional(Node &node) {
  if (node.hasInput(0)) {
    ValueType type = ValueType::of(node.getValue(0));
    type.isOptional = true;
    return type.load(node, type.store(node, node.getValue(0)));
  }
  ValueType type = importValueType(node.getLoc(), node.getTypeProto("type"));
  type.isOptional = true;
  type.alternatives.clear();
  Value array = ArrayCreateOp::create(node, type.getStorageTypes().front());
  return type.load(
      node, {array, arith::ConstantOp::create(node, node.getBoolAttr(false))});
}

static Value importOptionalHasElement(Node &node) {
  if (!node.hasInput(0) || !ValueType::of(node.getValue(0)).isOptional)
    return node.scalar(node.getI1Type(), node.hasInput(0));
  return node.createOrFold<tensor::FromElementsOp>(
      RankedTensorType::get({}, node.getI1Type()),
      getStorage(node.getValue(0)).back());
}

static Value importOptionalGetElement(Node &node) {
  return node.getPresentValue(0);
}

void onnx::registerSequenceOps(OpRegistry &registry) {
  registry.add("ConcatFromSequence", importConcatFromSequence);
  registry.add("Optional", importOptional);
  registry.add("OptionalGetElement", importOptionalGetElement);
  registry.add("OptionalHasElement", importOptionalHasElement);
  registry.add("SequenceAt", importSequenceAt);
  registry.add("SequenceConstruct", importSequenceConstruct);
  registry.add("SequenceEmpty", importSequenceEmpty);
  registry.add("SequenceErase", importSequenceErase);
  registry.add("SequenceInsert", importSequenceInsert);
  registry.add("SequenceLength", importSequenceLength);
  registry.add("SequenceMap", importSequenceMap);
  registry.add("SplitToSequence", importSplitToSequence);
}
