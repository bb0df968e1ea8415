//===- Partition.h --------------------------------------------------------===//
//
// Splits an LLVM module into parts that compile side by side.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_PARTITION_H
#define DYNTENSOR_LIB_COMPILER_PARTITION_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace mlir::dyn {

/// The parts depend on the module alone, so the code is the same on any number
/// of cores. The dearest part comes first.
class Partition {
public:
  /// Changes the linkage of what the parts share.
  explicit Partition(llvm::Module &module);

  size_t size() const { return partCount; }

  /// Returns a module of one part, if there are several. Thread-safe.
  llvm::Expected<std::unique_ptr<llvm::Module>>
  load(size_t part, llvm::LLVMContext &context) const;

private:
  size_t partCount = 0;
  llvm::StringMap<size_t> partsByFunction;
  llvm::SmallVector<char, 0> bitcode;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_PARTITION_H
