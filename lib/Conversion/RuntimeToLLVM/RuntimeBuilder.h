//===- RuntimeBuilder.h ---------------------------------------------------===//
//
// Builds the LLVM ops that represent tensors and call the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_RUNTIMETOLLVM_RUNTIMEBUILDER_H
#define DYNTENSOR_LIB_CONVERSION_RUNTIMETOLLVM_RUNTIMEBUILDER_H

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::dyn {

/// What the patterns share within one module.
struct RuntimeModule {
  explicit RuntimeModule(ModuleOp module) : symbols(module) {}

  SymbolTable symbols;
  DenseMap<Attribute, LLVM::GlobalOp> globals;
  /// Per function, the stack memory through which all its calls pass arguments.
  DenseMap<Operation *, LLVM::AllocaOp> frames;
  /// Per function, the word in which all its polls count.
  DenseMap<Operation *, Value> counters;
};

/// A tensor, taken apart.
struct TensorParts {
  /// The reference-counted block, or null if there is none.
  Value buffer;
  Value data;
  SmallVector<Value> sizes;
};

/// Every argument of a kernel or slot of a frame takes one word.
constexpr int64_t kWordBytes = 8;

/// Returns the name of the function through which the runtime calls a kernel.
std::string getKernelEntryName(StringRef kernel);

class RuntimeBuilder {
public:
  RuntimeBuilder(OpBuilder &builder, Location loc, RuntimeModule &module)
      : builder(builder), loc(loc), module(module) {}

  Type getPointerType() const {
    return LLVM::LLVMPointerType::get(builder.getContext());
  }
  static Type getTensorStruct(RankedTensorType type);

  Value getWord(int64_t value);
  Value getNull();
  /// Returns `pointer` moved by `offset` values of `type`.
  Value advance(Value pointer, Type type, LLVM::GEPArg offset);
  Value getWordAddress(Value words, int64_t index);
  /// Returns the address of a constant copy of `bytes`, shared by equal keys.
  /// They are a string, or a tensor of i8.
  Value getGlobal(Attribute key, function_ref<Attribute()> getBytes,
                  uint64_t alignment);
  Value getString(StringRef text);
  /// Returns the text that names the current location in errors.
  Value getSite();
  /// Returns stack memory that is valid until the next use of it.
  Value getFrame(int64_t words);
  /// Stores `values` in a frame, one per word.
  Value spill(ValueRange values);
  /// Returns the address of a word that is 0 on entry to the function.
  Value getCounter();

  /// Calls `dynrt_<name>`, which it declares from the runtime's table.
  Value call(StringRef name, ValueRange arguments);

  TensorParts unpack(Value tensor, RankedTensorType type);
  Value pack(const TensorParts &parts, RankedTensorType type);
  /// Returns the buffer of a tensor or an array.
  Value getBuffer(Value value);
  TensorParts allocate(RankedTensorType type, ValueRange sizes);
  /// Returns all sizes of `type`, given those that are dynamic.
  SmallVector<Value> getSizes(RankedTensorType type, ValueRange dynamicSizes);

private:
  OpBuilder &builder;
  Location loc;
  RuntimeModule &module;
};

/// A conversion pattern that builds through a RuntimeBuilder.
template <typename OpT>
class RuntimePattern : public ConvertOpToLLVMPattern<OpT> {
public:
  RuntimePattern(const LLVMTypeConverter &converter, RuntimeModule &module)
      : ConvertOpToLLVMPattern<OpT>(converter, /*benefit=*/2), module(module) {}

protected:
  RuntimeBuilder getRuntime(OpBuilder &builder, Operation *op) const {
    return {builder, op->getLoc(), module};
  }

private:
  RuntimeModule &module;
};

void populateTensorToLLVMPatterns(const LLVMTypeConverter &converter,
                                  RuntimeModule &module,
                                  RewritePatternSet &patterns);
void populateCallsToLLVMPatterns(const LLVMTypeConverter &converter,
                                 RuntimeModule &module,
                                 RewritePatternSet &patterns);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_RUNTIMETOLLVM_RUNTIMEBUILDER_H
