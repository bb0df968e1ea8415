//===- Node.h -----------------------------------------------------------===//
//
// One call of an op, as its importer sees it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORTTORCH_NODE_H
#define DYNTENSOR_LIB_IMPORTTORCH_NODE_H

#include "DynTensor/Builder/Formulas.h"
#include "Program.h"

namespace mlir::dyn::torch {

using namespace frontend;

class GraphImporter;
class Node;

/// The type of a tensor, or of a Python number, which is stored as a tensor of
/// rank 0. Complex numbers are stored as a last axis of two parts.
struct TorchType {
  static TorchType get(TensorBuilder &builder, const Declaration &declaration);

  int64_t getRank() const { return static_cast<int64_t>(shape.size()); }
  RankedTensorType getStorageType() const;

  /// For complex numbers, that of a part. Null for what cannot be stored.
  Type elementType;
  /// The sizes that tracing has found to be static.
  SmallVector<int64_t> shape = {};
  bool isComplex = false;
  bool isNumber = false;
};

struct TypedTensor {
  Value storage;
  TorchType type;
};

struct Complex {
  static Complex unpack(Term storage);
  Term pack() const;

  Term real, imaginary;
};

/// Asking for what an argument is not throws an ImportError.
class Argument {
public:
  Argument(Node &node, StringRef name, const llvm::json::Value &json)
      : node(&node), name(name), json(&json) {}

  /// Is false for None.
  explicit operator bool() const { return !json->getAsNull(); }
  /// Returns true for a literal that equals `number`.
  bool is(double number) const { return getLiteral() == number; }
  bool isList() const { return json->getAsArray(); }
  /// Returns true if it is or holds complex numbers.
  bool isComplex() const;

  /// \name What must be known at compile time
  /// \{
  std::optional<double> getLiteral() const;
  bool getBool() const;
  int64_t getInt() const;
  double getFloat() const;
  StringRef getString() const;
  /// Wraps an axis. As in PyTorch, a tensor of rank 0 counts as a vector.
  int64_t getAxis(int64_t rank) const;
  /// None has no items, and any other single value is its own item.
  std::vector<Argument> getItems() const;
  SmallVector<int64_t> getInts() const;
  /// A single integer stands for `count` equal ones.
  SmallVector<int64_t> getInts(size_t count) const;
  /// \}

  /// \name Integers as `index` scalars
  /// \{
  Value getSize() const;
  SmallVector<Value> getSizes() const;
  /// \}

  /// \name Tensors and numbers
  /// \{
  TypedTensor getTyped() const;
  SmallVector<Value> getShape() const;
  /// Returns real numbers, in their own type.
  Term getTerm() const;
  Term getAs(Type elementType) const { return getTerm().to(elementType); }
  /// Converts to the element type of the result. For an op that is imported
  /// part by part, this gives the current part.
  Term getOperand() const;
  Complex getComplex(Type partType) const;
  /// \}

  /// Imports the graph that this names at the node's insertion point.
  SmallVector<Value> call(ValueRange inputs) const;

private:
  [[noreturn]] void reject(const Twine &wanted) const;
  const llvm::json::Value *getField(StringRef key) const;

  Node *node;
  StringRef name;
  const llvm::json::Value *json;
};

/// The arguments of a call, and a builder at its place in the function.
class Node : public TensorBuilder {
public:
  enum class Part : uint8_t { None, Real, Imaginary };

  Node(const OpBuilder &builder, GraphImporter &graph, const Call &call);

  size_t getNumArguments() const { return call.arguments.size(); }
  /// An argument that this overload of the op lacks is None.
  Argument operator[](size_t position);
  Argument operator[](StringRef name);
  std::vector<Argument> getArguments();

  ArrayRef<TorchType> getResultTypes() const { return resultTypes; }
  const TorchType &getResultType() const;
  /// Returns the element type of the first result.
  Type getElementType() const { return getResultType().elementType; }
  bool isComplex();
  /// Returns the argument `size`, or else the sizes of the first argument.
  SmallVector<Value> getRequestedSizes();

  Term wrap(Value tensor) { return {*this, tensor}; }
  /// Fails the call unless `condition` holds.
  void require(SizeBuilder &sizes, Condition condition,
               const SizeMessage &message);

  GraphImporter &graph;
  /// The part of complex numbers that is being imported.
  Part part = Part::None;

private:
  const Call &call;
  SmallVector<TorchType> resultTypes;
};

/// Returns the type in which two real operands meet, as `torch.result_type`.
Type promoteTypes(const TorchType &lhs, const TorchType &rhs);

/// Booleans become bytes, so that they can be added and ordered.
Term asNumbers(Term x);
/// A tensor of rank 0 becomes a vector.
inline Term asVector(Term x) { return getRank(x) ? x : x.unsqueeze(0); }
Term flatten(Term x);
/// Moves `count` neighbouring axes.
Term moveAxes(Term x, int64_t from, int64_t to, int64_t count = 1);

} // namespace mlir::dyn::torch

#endif // DYNTENSOR_LIB_IMPORTTORCH_NODE_H
