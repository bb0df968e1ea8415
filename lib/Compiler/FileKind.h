//===- FileKind.h ---------------------------------------------------------===//
//
// Recognises the files that people mistake for a model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_FILEKIND_H
#define DYNTENSOR_LIB_COMPILER_FILEKIND_H

#include "DynTensor/Compiler/Compiler.h"

#include <optional>

namespace mlir::dyn {

/// Says what a file that could not be read as `format` is instead, and what to
/// do about it. Looks only at its first bytes.
std::optional<std::string> explainWrongFile(llvm::StringRef bytes,
                                            SourceFormat format);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_FILEKIND_H
