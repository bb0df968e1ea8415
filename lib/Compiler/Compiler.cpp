//===- Compiler.cpp -------------------------------------------------------===//
//
// Compiles a model to a shared library.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Compiler.h"

#include "Linker.h"
#include "Seal.h"
#include "Session.h"
#include "Weights.h"

using namespace mlir;
using namespace mlir::dyn;

llvm::Expected<std::vector<std::string>>
dyn::compileModel(llvm::MemoryBufferRef source, SourceFormat format,
                  StringRef libraryPath, const CompileOptions &options) {
  llvm::Expected<Backend> backend = Backend::create(options.cpu);
  if (!backend)
    return backend.takeError();
  if (!backend->isNative())
    return llvm::createStringError(
        "a library for '" + options.cpu + "' must be linked on an " +
        backend->getTriple().getArchName() +
        " machine; here, `dyntensor inspect --emit asm` shows its code");

  auto session = std::make_unique<Session>(options);
  if (failed(session->load(source, format)))
    return session->takeError();
  std::vector<std::string> externalFiles = session->getExternalFiles();
  if (failed(session->lower(backend->getFeatures())))
    return session->takeError();

  auto goOn = [&] { return succeeded(session->report("generating code")); };
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  Weights weights(session->getModule());
  std::unique_ptr<llvm::Module> module = weights.translate(context);
  if (!module || !goOn())
    return session->takeError();
  llvm::Expected<std::vector<ObjectCode>> objects =
      backend->emitObjects(*module, goOn);
  if (!objects)
    return objects.takeError();

  if (failed(session->report("linking")))
    return session->takeError();
  auto writeWeights = [&](raw_ostream &stream) {
    weights.writeObject(stream, backend->getTriple());
    // The linker is about to hold the weights twice.
    session.reset();
  };
  if (llvm::Error error =
          linkModel(*objects, writeWeights, options, libraryPath))
    return error;
  if (llvm::Error error = sealLibrary(libraryPath))
    return error;
  return externalFiles;
}
