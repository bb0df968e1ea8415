//===- Backend.cpp --------------------------------------------------------===//
//
// Turns LLVM IR into object code for one CPU.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Backend.h"

#include "DynTensor/Codegen/Target.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using mlir::dyn::Backend;
using mlir::dyn::ObjectCode;

Expected<Backend> Backend::create(StringRef cpu) {
  static const bool isMissing =
      InitializeNativeTarget() || InitializeNativeTargetAsmPrinter();
  Triple triple(sys::getProcessTriple());
  std::string error;
  const llvm::Target *target =
      isMissing ? nullptr : TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError("LLVM cannot generate code for " + triple.str());

  bool isHost = cpu == "host";
  std::unique_ptr<MCSubtargetInfo> generic(
      target->createMCSubtargetInfo(triple, "", ""));
  if (!isHost && !generic->isCPUStringValid(cpu))
    return createStringError("'" + cpu + "' is not the name of a CPU for " +
                             triple.getArchName());
  Backend backend(std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, isHost ? sys::getHostCPUName() : cpu,
      isHost ? getHostFeatures() : "", TargetOptions(), Reloc::PIC_)));

  StringMap<bool> hostFeatures = sys::getHostCPUFeatures();
  for (const SubtargetFeatureKV &feature :
       backend.machine->getMCSubtargetInfo()->getEnabledProcessorFeatures())
    if (!isHost && hostFeatures.contains(feature.Key) &&
        !hostFeatures.lookup(feature.Key))
      return createStringError("code for '" + cpu + "' needs " + feature.Key +
                               ", which this machine lacks");
  return backend;
}

std::string Backend::getFeatures() const {
  std::string features;
  for (const SubtargetFeatureKV &feature :
       machine->getMCSubtargetInfo()->getEnabledProcessorFeatures())
    features += (features.empty() ? "+" : ",+") + std::string(feature.Key);
  return features;
}

void Backend::optimize(Module &module) {
  // Kernels are vectorised and unrolled already.
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.LoopUnrolling =
      tuning.SLPVectorization = false;
  PassBuilder builder(machine.get(), tuning);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2)
      .run(module, modules);
}

Expected<ObjectCode> Backend::emitObject(Module &module) {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    // A failed check unwinds through generated code.
    function.setUWTableKind(UWTableKind::Default);
    // A model's own `exp` must not capture calls to the C library's.
    if (function.hasLocalLinkage())
      function.setName("model." + function.getName().str());
  }
  std::string problems;
  raw_string_ostream problemStream(problems);
  if (verifyModule(module, &problemStream))
    return createStringError("the generated code is invalid: " + problems);
  optimize(module);

  ObjectCode object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                   CodeGenFileType::ObjectFile))
    return createStringError("LLVM cannot write object files for this target");
  passes.run(module);
  return object;
}
