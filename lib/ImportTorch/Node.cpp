//===- Node.cpp ---------------------------------------------------------===//
//
// One call of an op, as its importer sees it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"
#include "GraphImporter.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

TorchType TorchType::get(TensorBuilder &builder,
                         const Declaration &declaration) {
  StringRef dtype = declaration.dtype;
  TorchType type{llvm::StringSwitch<Type>(dtype)
                     .Case("bool", builder.getI1Type())
                     .Case("bfloat16", builder.getBF16Type())
                     .Cases({"float16", "complex32"}, builder.getF16Type())
                     .Cases({"float32", "complex64"}, builder.getF32Type())
                     .Cases({"float64", "complex128"}, builder.getF64Type())
                     .Default(Type())};
  for (unsigned width : {8, 16, 32, 64}) {
    if (dtype == "int" + std::to_string(width))
      type.elementType = builder.getIntegerType(width);
    if (dtype == "uint" + std::to_string(width))
      type.elementType = builder.getIntegerType(width, /*isSigned=*/false);
  }
  if (!type.elementType && !dtype.empty())
    builder.refuse("tensors of " + dtype + " are not supported");
  type.isComplex = dtype.starts_with("complex");
  type.isNumber = !declaration.shape;
  if (declaration.shape)
    for (std::optional<int64_t> size : *declaration.shape)
      type.shape.push_back(size.value_or(ShapedType::kDynamic));
  return type;
}

RankedTensorType TorchType::getStorageType() const {
  SmallVector<int64_t> stored = shape;
  if (isComplex)
    stored.push_back(2);
  return RankedTensorType::get(stored, elementType);
}

/// Booleans give way to integers, and those to floats. Within a kind, a number
/// gives way to a tensor, and a tensor of rank 0 to one with axes.
Type torch::promoteTypes(const TorchType &lhs, const TorchType &rhs) {
  auto getPriority = [](const TorchType &type) {
    return std::tuple(isa<FloatType>(type.elementType),
                      !type.elementType.isInteger(1), !type.isNumber,
                      type.getRank() > 0);
  };
  Builder builder(lhs.elementType.getContext());
  if (getPriority(lhs) != getPriority(rhs)) {
    const TorchType &winner = getPriority(lhs) > getPriority(rhs) ? lhs : rhs;
    return winner.isNumber && lhs.isNumber != rhs.isNumber &&
                   winner.elementType.isF64()
               ? builder.getF32Type()
               : winner.elementType;
  }
  Type narrow = lhs.elementType;
  Type wide = rhs.elementType;
  if (narrow.getIntOrFloatBitWidth() > wide.getIntOrFloatBitWidth())
    std::swap(narrow, wide);
  unsigned width = wide.getIntOrFloatBitWidth();
  if (narrow == wide || narrow.getIntOrFloatBitWidth() < width)
    return wide;
  return isa<FloatType>(wide)
             ? Type(builder.getF32Type())
             : builder.getIntegerType(std::min(2 * width, 64U));
}

Complex Complex::unpack(Term storage) {
  TensorBuilder &builder = storage.getBuilder();
  int64_t last = getRank(storage) - 1;
  // The parts of what has just been packed need not be stored side by side.
  auto packing = storage.getDefiningOp<ConcatOp>();
  auto getPart = [&](int64_t part) {
    if (packing && packing.getNumOperands() == 2 &&
        static_cast<int64_t>(packing.getAxis()) == last &&
        getTensorType(packing.getOperand(part)).getDimSize(last) == 1)
      return Term(builder, packing.getOperand(part)).squeeze(last);
    return storage.slice(last, builder.index(part), builder.index(part + 1))
        .squeeze(last);
  };
  return {getPart(0), getPart(1)};
}

Term Complex::pack() const {
  TensorBuilder &builder = real.getBuilder();
  int64_t last = getRank(real);
  return {
      builder,
      builder.concat({real.unsqueeze(last), imaginary.unsqueeze(last)}, last)};
}

//===----------------------------------------------------------------------===//
// Argument
//===----------------------------------------------------------------------===//

void Argument::reject(const Twine &wanted) const {
  node->fail("'" + name + "' must be " + wanted);
}

const llvm::json::Value *Argument::getField(StringRef key) const {
  const llvm::json::Object *object = json->getAsObject();
  return object ? object->get(key) : nullptr;
}

bool Argument::isComplex() const {
  if (isList())
    return llvm::any_of(getItems(), std::mem_fn(&Argument::isComplex));
  return getField("complex") ||
         (getField("value") && getTyped().type.isComplex);
}

std::optional<double> Argument::getLiteral() const {
  // JSON has no infinities, so a float comes as its bits.
  if (const llvm::json::Value *bits = getField("float"))
    return llvm::bit_cast<double>(Argument(*node, name, *bits).getInt());
  if (std::optional<bool> truth = json->getAsBoolean())
    return *truth;
  return json->getAsNumber();
}

bool Argument::getBool() const { return *this && getInt() != 0; }

int64_t Argument::getInt() const {
  if (std::optional<int64_t> literal = json->getAsInteger())
    return *literal;
  if (std::optional<bool> truth = json->getAsBoolean())
    return *truth;
  if (std::optional<int64_t> folded = getConstantIntValue(getSize()))
    return *folded;
  reject("an integer that does not vary");
}

double Argument::getFloat() const {
  if (std::optional<double> literal = getLiteral())
    return *literal;
  DenseFPElementsAttr folded;
  if (matchPattern(getAs(node->getF64Type()), m_Constant(&folded)) &&
      folded.isSplat())
    return folded.getSplatValue<double>();
  reject("a number that does not vary");
}

StringRef Argument::getString() const {
  if (std::optional<StringRef> text = json->getAsString())
    return *text;
  reject("a string");
}

int64_t Argument::getAxis(int64_t rank) const {
  return node->normalizeAxis(getInt(), std::max<int64_t>(rank, 1));
}

std::vector<Argument> Argument::getItems() const {
  std::vector<Argument> items;
  if (isList())
    for (const llvm::json::Value &item : *json->getAsArray())
      items.emplace_back(*node, name, item);
  else if (*this)
    items.push_back(*this);
  return items;
}

SmallVector<int64_t> Argument::getInts() const {
  return llvm::map_to_vector(getItems(), std::mem_fn(&Argument::getInt));
}

SmallVector<int64_t> Argument::getInts(size_t count) const {
  SmallVector<int64_t> numbers = getInts();
  if (numbers.size() == 1)
    return SmallVector<int64_t>(count, numbers.front());
  if (numbers.size() != count)
    reject(Twine(count) + " integers");
  return numbers;
}

Value Argument::getSize() const {
  std::optional<int64_t> literal = json->getAsInteger();
  return literal ? node->index(*literal) : node->unpackSize(getTerm());
}

SmallVector<Value> Argument::getSizes() const {
  return llvm::map_to_vector(getItems(), std::mem_fn(&Argument::getSize));
}

TypedTensor Argument::getTyped() const {
  auto number = [](Value storage, bool isComplex = false) {
    return TypedTensor{
        storage,
        {getElementTypeOrSelf(storage), {}, isComplex, /*isNumber=*/true}};
  };
  if (const llvm::json::Value *value = getField("value")) {
    TypedTensor found =
        node->graph.lookup(Argument(*node, name, *value).getString());
    if (!found.storage)
      reject("a tensor or a number that has been computed");
    return found;
  }
  if (const llvm::json::Value *field = getField("complex")) {
    std::vector<Argument> parts = Argument(*node, name, *field).getItems();
    if (parts.size() == 2)
      return number(Complex{parts[0].getTerm(), parts[1].getTerm()}.pack(),
                    /*isComplex=*/true);
  }
  if (getField("float"))
    return number(node->scalar(node->getF64Type(), getFloat()));
  if (std::optional<bool> truth = json->getAsBoolean())
    return number(node->scalar(node->getI1Type(), *truth));
  if (std::optional<int64_t> literal = json->getAsInteger())
    return number(toTerm(*node, *literal));
  reject("a tensor or a number");
}

SmallVector<Value> Argument::getShape() const {
  auto [storage, type] = getTyped();
  SmallVector<Value> sizes = node->getSizes(storage);
  sizes.truncate(type.getRank());
  return sizes;
}

Term Argument::getTerm() const {
  auto [storage, type] = getTyped();
  if (type.isComplex)
    reject("real, and not complex");
  return node->wrap(storage);
}

Term Argument::getOperand() const {
  if (node->part == Node::Part::None)
    return getAs(node->getElementType());
  Complex parts = getComplex(node->getElementType());
  return node->part == Node::Part::Real ? parts.real : parts.imaginary;
}

Complex Argument::getComplex(Type partType) const {
  auto [storage, type] = getTyped();
  Term converted = node->wrap(storage).to(partType);
  if (type.isComplex)
    return Complex::unpack(converted);
  return {converted, converted.constant(0).fill(node->getSizes(converted))};
}

SmallVector<Value> Argument::call(ValueRange inputs) const {
  const llvm::json::Value *position = getField("graph");
  if (!position)
    reject("a graph");
  return node->graph.importCallee(
      *node, Argument(*node, name, *position).getInt(), inputs);
}

//===----------------------------------------------------------------------===//
// Node
//===----------------------------------------------------------------------===//

Node::Node(const OpBuilder &builder, GraphImporter &graph, const Call &call)
    : TensorBuilder(
          NameLoc::get(StringAttr::get(builder.getContext(), call.label)),
          builder),
      graph(graph), call(call) {
  for (const Declaration &result : call.results)
    resultTypes.push_back(TorchType::get(*this, result));
}

static const llvm::json::Value &getNone() {
  static const llvm::json::Value none = nullptr;
  return none;
}

Argument Node::operator[](size_t position) {
  return {*this,
          position < call.parameters.size()
              ? StringRef(call.parameters[position])
              : "an argument",
          position < getNumArguments() ? call.arguments[position] : getNone()};
}

Argument Node::operator[](StringRef name) {
  auto found = llvm::find(call.parameters, name);
  return found == call.parameters.end()
             ? Argument(*this, name, getNone())
             : (*this)[found - call.parameters.begin()];
}

std::vector<Argument> Node::getArguments() {
  std::vector<Argument> arguments;
  for (size_t position : llvm::seq(getNumArguments()))
    arguments.push_back((*this)[position]);
  return arguments;
}

const TorchType &Node::getResultType() const {
  if (resultTypes.empty() || !resultTypes.front().elementType)
    fail("the type of the result is not known");
  return resultTypes.front();
}

bool Node::isComplex() {
  return llvm::any_of(resultTypes, std::mem_fn(&TorchType::isComplex)) ||
         llvm::any_of(getArguments(), std::mem_fn(&Argument::isComplex));
}

SmallVector<Value> Node::getRequestedSizes() {
  if (Argument sizes = (*this)["size"])
    return sizes.getSizes();
  return (*this)[0].getShape();
}

void Node::require(SizeBuilder &sizes, Condition condition,
                   const SizeMessage &message) {
  if (condition.isTrue())
    return;
  Value holds = SizeEmitter(*this).emit(getLoc(), condition);
  AssertOp::create(*this, holds, message.format, sizes.emit(message.sizes));
}

//===----------------------------------------------------------------------===//
// Steps that importers share
//===----------------------------------------------------------------------===//

Term torch::asNumbers(Term x) {
  return x.getElementType().isInteger(1)
             ? x.to(x.getBuilder().getIntegerType(8, /*isSigned=*/false))
             : x;
}

Term torch::flatten(Term x) {
  TensorBuilder &builder = x.getBuilder();
  return getRank(x) == 1 ? x
                         : x.reshape(builder.getProduct(builder.getSizes(x)));
}

Term torch::moveAxes(Term x, int64_t from, int64_t to, int64_t count) {
  SmallVector<int64_t> order = getAxisRange(0, getRank(x));
  SmallVector<int64_t> moved = getAxisRange(from, from + count);
  order.erase(order.begin() + from, order.begin() + from + count);
  order.insert(order.begin() + to, moved.begin(), moved.end());
  return x.transpose(order);
}
