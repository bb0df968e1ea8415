//===- Compiler.h ---------------------------------------------------------===//
//
// Compiles a model to a shared library, or shows a stage on the way.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_COMPILER_COMPILER_H
#define DYNTENSOR_COMPILER_COMPILER_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <functional>
#include <map>
#include <set>
#include <string>

namespace mlir::dyn {

enum class SourceFormat : uint8_t { ONNX, MLIR, Torch };

/// The value that an input is bound to.
struct InputConstant {
  /// As MLIR spells it, such as "f32".
  std::string elementType;
  std::vector<int64_t> shape;
  std::string bytes;
};

struct CompileOptions {
  /// LLVM's name of a CPU, such as "x86-64-v3", or "host". With several,
  /// separated by commas, a library holds code for each and runs the best that
  /// it can; `inspectModel` shows the most capable one's.
  std::string cpu = "host";
  bool simplify = true;
  bool exactNonFinite = false;
  /// Makes the model report the time of each kernel.
  bool profile = false;
  /// Makes a kernel trap if it leaves its tensors, to test the compiler.
  bool checkBounds = false;

  /// Sizes of inputs, by name; a negative one stays dynamic.
  std::map<std::string, std::vector<int64_t>> shapes;
  std::map<std::string, InputConstant> constants;

  /// The external functions that the host defines at run time.
  std::vector<std::string> hostFunctions;
  /// The shared libraries that define the other ones.
  std::vector<std::string> libraries;
  /// The files of those `libraries` that are names, and that the process which
  /// will run the model has loaded. The system may not find them elsewhere.
  std::map<std::string, std::string> loadedLibraries;

  /// A textual pipeline to run first, and the plugins that it needs.
  std::string passes;
  std::vector<std::string> passPlugins;
  /// Passes to leave out, numbered as the stage "passes" lists them.
  std::set<int64_t> skippedPasses;

  /// Called now and then on the calling thread, with what is being done.
  /// Returns false to cancel.
  std::function<bool(llvm::StringRef)> onProgress;
  /// Called once the source may be freed.
  std::function<void()> onSourceRead;

  /// Multiplies by weights in bfloat16, where the CPU has the instruction.
  bool bf16 = false;
};

/// Writes a library that holds the code, the weights and the runtime. Returns
/// the files beside the source that it has read, as relative paths. The error
/// has every diagnostic, one per line.
///
/// LLVM and lld install signal handlers, and end the process if memory, disk
/// space or threads run out. So call this in a process of its own.
llvm::Expected<std::vector<std::string>>
compileModel(llvm::MemoryBufferRef source, SourceFormat format,
             llvm::StringRef libraryPath, const CompileOptions &options);

/// Returns the text of a stage of compilation:
/// - "import", "simplify" or "llvm-dialect": MLIR;
/// - a pass's name or number: the MLIR after it;
/// - "llvm" or "asm": optimised LLVM IR, or assembly;
/// - "shapes": why each dynamic size of a result is dynamic;
/// - "remarks": JSON of what passes remark, such as a missed fast path;
/// - "graph" or "passes": JSON of the simplified program, or of the pipeline.
llvm::Expected<std::string> inspectModel(llvm::MemoryBufferRef source,
                                         SourceFormat format,
                                         llvm::StringRef stage,
                                         const CompileOptions &options);

} // namespace mlir::dyn

#endif // DYNTENSOR_COMPILER_COMPILER_H
