//===- Backend.cpp --------------------------------------------------------===//
//
// Turns LLVM IR into object code for one CPU.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Backend.h"

#include "DynTensor/Codegen/Target.h"
#include "MaskedStores.h"
#include "Partition.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Scalar/CorrelatedValuePropagation.h"
#include "llvm/Transforms/Scalar/DCE.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/JumpThreading.h"

using namespace llvm;
using mlir::dyn::Backend;
using mlir::dyn::ObjectCode;

Expected<Backend> Backend::create(StringRef cpu) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    InitializeAllTargetInfos();
    InitializeAllTargetMCs();
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    // The machine scheduler hoists all loads of a tile above its arithmetic,
    // and then spills accumulators. It has no switch but this global one.
    if (cl::Option *schedules =
            cl::getRegisteredOptions().lookup("enable-misched"))
      schedules->addOccurrence(0, schedules->ArgStr, "false");
  });
  for (const std::string &name :
       {sys::getProcessTriple(), std::string("x86_64-unknown-linux-gnu"),
        std::string("aarch64-unknown-linux-gnu")}) {
    Triple triple(name);
    std::string error;
    const llvm::Target *target = TargetRegistry::lookupTarget(triple, error);
    if (!target)
      continue;
    if (cpu == "host")
      return Backend(*target, triple, sys::getHostCPUName(), getHostFeatures());
    std::unique_ptr<MCSubtargetInfo> info(
        target->createMCSubtargetInfo(triple, "", ""));
    if (triple.isAArch64() && cpu == "aarch64")
      cpu = "generic";
    if (!info->isCPUStringValid(cpu))
      continue;
    info->setDefaultFeatures(cpu, cpu, "");
    if (triple.isX86() && !info->checkFeatures("+64bit"))
      return createStringError("'" + cpu + "' is not a 64-bit CPU");
    Backend backend(*target, triple, cpu, "");
    static std::once_flag initializedOthers;
    if (!backend.isNative())
      std::call_once(initializedOthers, [] {
        InitializeAllTargets();
        InitializeAllAsmPrinters();
      });
    return backend;
  }
  return createStringError(
      "'" + cpu +
      "' is not the name of a CPU; try 'host', 'x86-64-v2', 'x86-64-v3', "
      "'x86-64-v4', 'aarch64', or a model such as 'znver3' or 'neoverse-n1'");
}

/// Orders CPUs by what matters most to a kernel's speed.
static auto getCapability(const Backend &backend) {
  std::string features = backend.getFeatures();
  auto target = mlir::dyn::Target::fromFeatures(features);
  return std::tuple(target.vectorBits, target.dots.size(),
                    count(features, '+'));
}

Expected<std::vector<Backend>> Backend::createAll(StringRef cpus) {
  std::vector<Backend> backends;
  StringSet<> seen;
  SmallVector<StringRef> names;
  cpus.split(names, ',');
  for (StringRef name : names) {
    if (!seen.insert(name).second)
      continue;
    Expected<Backend> backend = create(name);
    if (!backend)
      return backend.takeError();
    if (!backends.empty() && backend->target != backends.front().target)
      return createStringError("a library is for one architecture, but '" +
                               names.front() + "' and '" + name +
                               "' are of two");
    backends.push_back(std::move(*backend));
  }
  stable_sort(backends, [](const Backend &lhs, const Backend &rhs) {
    return getCapability(lhs) > getCapability(rhs);
  });
  return backends;
}

Backend Backend::getBaseline() const {
  return Backend(*target, triple, "generic", "");
}

bool Backend::isNative() const {
  return triple.getArch() == Triple(sys::getProcessTriple()).getArch();
}

std::string Backend::getFeatures() const {
  std::unique_ptr<MCSubtargetInfo> info(
      target->createMCSubtargetInfo(triple, cpu, features));
  std::string all;
  for (const SubtargetFeatureKV &feature : info->getEnabledProcessorFeatures())
    all += (all.empty() ? "+" : ",+") + std::string(feature.Key);
  return all;
}

std::unique_ptr<TargetMachine>
Backend::createMachine(CodeGenOptLevel level) const {
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, cpu, features, TargetOptions(),
                                  Reloc::PIC_, std::nullopt, level));
}

Error Backend::prepare(Module &module) const {
  module.setTargetTriple(triple);
  module.setDataLayout(createMachine()->createDataLayout());
  // A failed check unwinds through generated code.
  for (Function &function : module)
    if (!function.isDeclaration())
      function.setUWTableKind(UWTableKind::Default);
  // A model's own `exp` must not capture calls to the C library's, and no name
  // may mean anything to the assembler.
  for (GlobalValue &value : module.global_values()) {
    if (!value.hasLocalLinkage())
      continue;
    std::string name = "model." + value.getName().str();
    std::replace_if(name.begin(), name.end(), std::not_fn(isAlnum), '.');
    value.setName(name);
  }

  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream))
    return createStringError("the generated code is invalid: " + problems);
  return Error::success();
}

/// Returns true for a very long function that calls the runtime, as no kernel
/// does. Its time goes into those calls, while LLVM's optimisers and its better
/// register allocator take quadratic time on it.
static bool isLongDriver(const Function &function) {
  constexpr unsigned kMaxOptimizedInstructions = 8000;
  return function.getInstructionCount() > kMaxOptimizedInstructions &&
         any_of(instructions(function), [](const Instruction &instruction) {
           const auto *call = dyn_cast<CallInst>(&instruction);
           return call &&
                  call->getCalledOperand()->getName().starts_with("dynrt_");
         });
}

/// Takes tensors' structs apart, which the fast instruction selector needs.
static ModulePassManager buildQuickPipeline() {
  FunctionPassManager functions;
  functions.addPass(InstSimplifyPass());
  functions.addPass(DCEPass());
  ModulePassManager passes;
  passes.addPass(createModuleToFunctionPassAdaptor(std::move(functions)));
  passes.addPass(GlobalDCEPass());
  return passes;
}

/// Passes that ask for the range of each value in each block take quadratic
/// time, and find little in a function with very many branches.
static bool isWorthRunning(StringRef pass, const Any &unit) {
  constexpr size_t kMaxBlocksForRanges = 512;
  const auto *function = any_cast<const Function *>(&unit);
  return !function ||
         (pass != CorrelatedValuePropagationPass::name() &&
          pass != JumpThreadingPass::name()) ||
         (*function)->size() <= kMaxBlocksForRanges;
}

static void optimize(Module &module, TargetMachine &machine) {
  // Kernels are vectorised and unrolled already.
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.LoopUnrolling =
      tuning.SLPVectorization = false;
  PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(isWorthRunning);
  PassBuilder builder(&machine, tuning, std::nullopt, &callbacks);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes =
      machine.getOptLevel() == CodeGenOptLevel::None
          ? buildQuickPipeline()
          : builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2);
  passes.run(module, modules);
  mlir::dyn::expandConstantMaskedStores(module);
}

Expected<ObjectCode> Backend::emit(Module &module, CodeGenFileType type,
                                   CodeGenOptLevel level) const {
  std::unique_ptr<TargetMachine> machine = createMachine(level);
  optimize(module, *machine);
  ObjectCode code;
  raw_svector_ostream stream(code);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, type))
    return createStringError("LLVM cannot write code for " + triple.str());
  passes.run(module);
  return code;
}

Expected<std::vector<ObjectCode>>
Backend::emitObjects(Module &module, function_ref<bool()> goOn) const {
  if (Error error = prepare(module))
    return error;
  Partition partition(module);
  auto emitPart = [&](size_t part) -> Expected<ObjectCode> {
    if (partition.size() == 1)
      return emit(module, CodeGenFileType::ObjectFile);
    LLVMContext context;
    context.setDiscardValueNames(true);
    Expected<std::unique_ptr<Module>> loaded = partition.load(part, context);
    if (!loaded)
      return loaded.takeError();
    // A function of that length has a part to itself.
    return emit(**loaded, CodeGenFileType::ObjectFile,
                any_of(**loaded, isLongDriver) ? CodeGenOptLevel::None
                                               : CodeGenOptLevel::Default);
  };

  std::vector<ObjectCode> objects(partition.size());
  std::vector<std::string> problems(partition.size());
  std::atomic<bool> isCancelled = false;
  DefaultThreadPool pool;
  SmallVector<std::shared_future<void>> tasks;
  for (size_t part : seq(partition.size()))
    tasks.push_back(pool.async([&, part] {
      if (isCancelled)
        return;
      if (Error error = emitPart(part).moveInto(objects[part]))
        problems[part] = toString(std::move(error));
    }));
  for (const std::shared_future<void> &task : tasks) {
    task.wait();
    isCancelled = !goOn();
  }
  for (const std::string &problem : problems)
    if (!problem.empty())
      return createStringError(problem);
  return objects;
}

Expected<std::string> Backend::emitOptimizedIR(Module &module) const {
  if (Error error = prepare(module))
    return error;
  optimize(module, *createMachine());
  std::string text;
  raw_string_ostream(text) << module;
  return text;
}

Expected<std::string> Backend::emitAssembly(Module &module) const {
  ObjectCode code;
  if (Error error = prepare(module))
    return error;
  if (Error error = emit(module, CodeGenFileType::AssemblyFile).moveInto(code))
    return error;
  return std::string(code.begin(), code.end());
}
