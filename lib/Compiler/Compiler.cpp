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
#include "Variants.h"
#include "Weights.h"

using namespace mlir;
using namespace mlir::dyn;

namespace {
/// Collects the code for each CPU, and the weights, as the linker's inputs.
class LibraryBuilder {
public:
  LibraryBuilder(const Backend &baseline, StringRef libraryPath)
      : baseline(baseline), linker(baseline, libraryPath), variants(context) {
    context.setDiscardValueNames(true);
  }

  /// Takes a session that has loaded the model.
  llvm::Error addVariant(Session &session, const Backend &backend) {
    if (failed(session.lower(backend.getFeatures())))
      return session.takeError();
    auto goOn = [&] { return succeeded(session.report("generating code")); };
    Weights weights(session.getModule());
    std::unique_ptr<llvm::Module> module = weights.translate(context);
    if (!module || !goOn())
      return session.takeError();
    if (llvm::Error error = variants.add(*module, backend.getFeatures()))
      return error;
    llvm::Expected<std::vector<ObjectCode>> objects =
        backend.emitObjects(*module, goOn);
    if (!objects)
      return objects.takeError();

    if (failed(session.report("linking")))
      return session.takeError();
    if (llvm::Error error = linker.addObjects(*objects))
      return error;
    return linker.addFile([&](raw_ostream &stream) {
      weights.writeObject(stream, backend.getTriple(), definedWeights);
    });
  }

  llvm::Error link(const CompileOptions &options) {
    llvm::Expected<std::vector<ObjectCode>> objects =
        baseline.emitObjects(variants.finish(), [] { return true; });
    if (!objects)
      return objects.takeError();
    if (llvm::Error error = linker.addObjects(*objects))
      return error;
    return linker.link(options);
  }

private:
  const Backend &baseline;
  Linker linker;
  llvm::LLVMContext context;
  Variants variants;
  llvm::StringSet<> definedWeights;
};
} // namespace

llvm::Expected<std::vector<std::string>>
dyn::compileModel(llvm::MemoryBufferRef source, SourceFormat format,
                  StringRef libraryPath, const CompileOptions &options) {
  llvm::Expected<std::vector<Backend>> backends =
      Backend::createAll(options.cpu);
  if (!backends)
    return backends.takeError();
  Backend baseline = backends->front().getBaseline();
  if (llvm::Error error = Linker::checkSupport(baseline))
    return error;

  LibraryBuilder library(baseline, libraryPath);
  std::vector<std::string> externalFiles;
  // Each CPU starts again from the source, so that memory holds one session's
  // weights at a time, and none beside the linker's two copies.
  for (const Backend &backend : *backends) {
    Session session(options);
    bool keepsSource = &backend != &backends->back();
    if (failed(session.load(source, format, keepsSource)))
      return session.takeError();
    externalFiles = session.getExternalFiles();
    if (llvm::Error error = library.addVariant(session, backend))
      return error;
  }
  if (llvm::Error error = library.link(options))
    return error;
  if (llvm::Error error = sealLibrary(libraryPath))
    return error;
  return externalFiles;
}
