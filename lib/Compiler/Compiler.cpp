//===- Compiler.cpp -------------------------------------------------------===//
//
// Compiles a model to a shared library.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Compiler.h"

#include "Backend.h"
#include "DynTensor/Compiler/Pipelines.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Import/ImportONNX.h"
#include "Linker.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::dyn;

static void printDiagnostic(raw_ostream &stream, Diagnostic &diagnostic) {
  Location loc = diagnostic.getLocation();
  if (auto name = loc->findInstanceOf<NameLoc>())
    stream << name.getName().getValue() << ": ";
  else if (auto file = loc->findInstanceOf<FileLineColLoc>())
    stream << file.getFilename().getValue() << ":" << file.getLine() << ":"
           << file.getColumn() << ": ";
  stream << (diagnostic.getSeverity() == DiagnosticSeverity::Note ? "note: "
                                                                  : "")
         << diagnostic << "\n";
  for (Diagnostic &note : diagnostic.getNotes())
    printDiagnostic(stream, note);
}

static OwningOpRef<ModuleOp> load(llvm::MemoryBufferRef source,
                                  SourceFormat format, MLIRContext &context) {
  if (format == SourceFormat::ONNX)
    return importONNX(source, &context);
  // Editors on Windows start a file with a byte order mark.
  StringRef text = source.getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(text, source.getBufferIdentifier()),
      SMLoc());
  return parseSourceFile<ModuleOp>(sources, &context);
}

static llvm::Expected<std::unique_ptr<llvm::Module>>
lowerToLLVM(llvm::MemoryBufferRef source, SourceFormat format,
            const Backend &backend, llvm::LLVMContext &llvmContext) {
  DialectRegistry registry;
  registerDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  std::string errors;
  llvm::raw_string_ostream errorStream(errors);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      printDiagnostic(errorStream, diagnostic);
  });

  PassManager manager(&context);
  manager.addPass(createEmitEntryPointPass());
  ToLLVMOptions lowering;
  lowering.features = backend.getFeatures();
  buildToLLVMPipeline(manager, lowering);

  OwningOpRef<ModuleOp> module = load(source, format, context);
  if (module && succeeded(manager.run(*module)))
    if (std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(
            *module, llvmContext, "model", /*disableVerification=*/true))
      return translated;
  return llvm::createStringError(StringRef(errors).rtrim());
}

llvm::Error dyn::compileModel(llvm::MemoryBufferRef source, SourceFormat format,
                              StringRef libraryPath,
                              const CompileOptions &options) {
  llvm::Expected<Backend> backend = Backend::create(options.cpu);
  if (!backend)
    return backend.takeError();
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Expected<std::unique_ptr<llvm::Module>> module =
      lowerToLLVM(source, format, *backend, context);
  if (!module)
    return module.takeError();
  llvm::Expected<ObjectCode> object = backend->emitObject(**module);
  if (!object)
    return object.takeError();
  return linkModel(StringRef(object->data(), object->size()), libraryPath);
}
