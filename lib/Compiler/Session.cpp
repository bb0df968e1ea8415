//===- Session.cpp --------------------------------------------------------===//
//
// The MLIR half of one compilation.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Session.h"

#include "DynTensor/Compiler/Pipelines.h"
#include "DynTensor/Conversion/EntryPoint.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Import/ImportONNX.h"
#include "DynTensor/Import/ImportTorch.h"
#include "DynTensor/Transforms/Shapes.h"
#include "FileKind.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/SourceMgr.h"

#include <mutex>

using namespace mlir;
using namespace mlir::dyn;

/// Returns the model's node, or else the place in its file, or else nothing.
static std::string describeLocation(Location loc) {
  if (auto name = loc->findInstanceOf<NameLoc>())
    return name.getName().str();
  if (auto file = loc->findInstanceOf<FileLineColLoc>())
    return llvm::formatv("{0}:{1}:{2}", file.getFilename().getValue(),
                         file.getLine(), file.getColumn());
  return "";
}

static void printDiagnostic(raw_ostream &stream, Diagnostic &diagnostic) {
  if (std::string place = describeLocation(diagnostic.getLocation());
      !place.empty())
    stream << place << ": ";
  stream << (diagnostic.getSeverity() == DiagnosticSeverity::Note ? "note: "
                                                                  : "")
         << diagnostic << "\n";
  for (Diagnostic &note : diagnostic.getNotes())
    printDiagnostic(stream, note);
}

static DialectRegistry getRegistry() {
  DialectRegistry registry;
  registerDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  return registry;
}

Session::Session(const CompileOptions &options,
                 std::optional<StringRef> lastPass)
    : options(options), isNumbering(lastPass || !options.skippedPasses.empty()),
      steps(options.skippedPasses, lastPass.value_or("")),
      context(getRegistry(), isNumbering ? MLIRContext::Threading::DISABLED
                                         : MLIRContext::Threading::ENABLED),
      userPasses(&context, ModuleOp::getOperationName(),
                 OpPassManager::Nesting::Implicit) {
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    llvm::raw_string_ostream stream(errors);
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      printDiagnostic(stream, diagnostic);
    else if (diagnostic.getSeverity() == DiagnosticSeverity::Remark)
      remarks.push_back(
          {describeLocation(diagnostic.getLocation()), diagnostic.str()});
  });
}

llvm::Error Session::takeError() {
  return llvm::createStringError(isCancelled ? "compilation was cancelled"
                                             : StringRef(errors).rtrim());
}

LogicalResult Session::report(StringRef activity) {
  if (!isCancelled && options.onProgress && !options.onProgress(activity))
    isCancelled = true;
  return failure(isCancelled);
}

void Session::handleAction(function_ref<void()> run,
                           const tracing::Action &action) {
  const auto *execution = dyn_cast<PassExecutionAction>(&action);
  if (!execution)
    return run();
  if (std::this_thread::get_id() == caller)
    std::ignore = report("optimising");
  if (isCancelled)
    return;
  isNumbering ? steps.handle(run, *execution) : run();
}

LogicalResult Session::run(PassManager &manager) {
  context.registerActionHandler(
      [this](function_ref<void()> run, const tracing::Action &action) {
        handleAction(run, action);
      });
  LogicalResult result = manager.run(*module);
  context.registerActionHandler(nullptr);
  return failure(failed(result) || isCancelled);
}

/// Bytecode must be as aligned in memory as its resources ask. Their offsets
/// are aligned too, so none asks for more than the size of the file.
static std::unique_ptr<llvm::MemoryBuffer>
copyBytecode(llvm::MemoryBufferRef source) {
  size_t size = source.getBufferSize();
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      size, source.getBufferIdentifier(), llvm::Align(llvm::bit_floor(size)));
  if (!copy)
    llvm::report_bad_alloc_error("no room for the bytecode");
  llvm::copy(source.getBuffer(), copy->getBufferStart());
  return copy;
}

static std::unique_ptr<llvm::MemoryBuffer>
copyText(llvm::MemoryBufferRef source) {
  // Editors on Windows write UTF-16, or start UTF-8 with a byte order mark.
  StringRef text = source.getBuffer();
  ArrayRef<char> bytes(text.data(), text.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(bytes) &&
      llvm::convertUTF16ToUTF8String(bytes, converted))
    text = converted;
  text.consume_front("\xEF\xBB\xBF");
  return llvm::MemoryBuffer::getMemBufferCopy(text,
                                              source.getBufferIdentifier());
}

static OwningOpRef<ModuleOp> parseMLIR(llvm::MemoryBufferRef source,
                                       MLIRContext &context) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      isBytecode(source) ? copyBytecode(source) : copyText(source), SMLoc());
  return parseSourceFile<ModuleOp>(sources, &context);
}

LogicalResult Session::load(llvm::MemoryBufferRef source, SourceFormat format,
                            bool keepsSource) {
  if (failed(report("importing")))
    return failure();
  std::optional<std::string> misfit =
      explainWrongFile(source.getBuffer(), format);
  std::string path = source.getBufferIdentifier().str();
  auto releaseSource = [&] {
    if (options.onSourceRead && !keepsSource)
      options.onSourceRead();
  };
  if (format == SourceFormat::ONNX) {
    module = importONNX(source, &context, releaseSource);
  } else {
    module = format == SourceFormat::Torch ? importTorch(source, &context)
                                           : parseMLIR(source, context);
    releaseSource();
  }
  if (!module) {
    if (misfit)
      errors = path + ": " + *misfit;
    return failure();
  }
  if (!options.hostFunctions.empty())
    getModule()->setAttr(
        "dyn.host_functions",
        Builder(&context).getStrArrayAttr(
            llvm::to_vector_of<StringRef>(options.hostFunctions)));
  return failure(failed(bindHostFunctions()) || failed(runUserPasses()) ||
                 failed(bindInputs()));
}

/// Makes each function argument that the host defines an external function.
LogicalResult Session::bindHostFunctions() {
  if (options.hostFunctions.empty())
    return success();
  FailureOr<func::FuncOp> model = findModel(*module);
  if (failed(model))
    return failure();
  SymbolTable symbols(*module);
  for (unsigned index : llvm::reverse(llvm::seq(model->getNumArguments()))) {
    BlockArgument argument = model->getArgument(index);
    auto type = dyn_cast<FunctionType>(argument.getType());
    std::string name = getArgumentName(*model, index);
    if (!type || !llvm::is_contained(options.hostFunctions, name))
      continue;
    if (!symbols.lookup(name)) {
      auto external = func::FuncOp::create(argument.getLoc(), name, type);
      external.setPrivate();
      symbols.insert(external);
    }
    if (failed(bindSymbol(*model, name, name)))
      return failure();
  }
  return success();
}

/// Adds a pipeline to `manager`, after registering all that it may name.
static llvm::Error parseUserPasses(const CompileOptions &options,
                                   OpPassManager &manager) {
  // MLIR keeps its registry in globals, and aborts if a name comes twice.
  static std::mutex mutex;
  std::lock_guard<std::mutex> lock(mutex);
  static llvm::StringSet<> plugins = [] {
    registerTransformsPasses();
    dyn::registerPasses();
    return llvm::StringSet<>{"DynTensor"};
  }();
  for (const std::string &path : options.passPlugins) {
    llvm::Expected<PassPlugin> plugin = PassPlugin::load(path);
    if (!plugin)
      return plugin.takeError();
    if (plugins.insert(plugin->getPluginName()).second)
      plugin->registerPassRegistryCallbacks();
  }
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (failed(parsePassPipeline(options.passes, manager, stream)))
    return llvm::createStringError(problem);
  return llvm::Error::success();
}

LogicalResult Session::runUserPasses() {
  if (options.passes.empty())
    return success();
  if (llvm::Error error = parseUserPasses(options, userPasses)) {
    errors += llvm::toString(std::move(error));
    return failure();
  }
  return run(userPasses);
}

/// Returns null if the bytes do not fit the type.
static DenseElementsAttr getElements(const InputConstant &constant,
                                     MLIRContext &context) {
  Type element = parseType(constant.elementType, &context);
  if (!element || !element.isIntOrFloat())
    return nullptr;
  auto type = RankedTensorType::get(constant.shape, element);
  ArrayRef<char> bytes(constant.bytes.data(), constant.bytes.size());
  size_t count = type.getNumElements();
  if (bytes.size() !=
      count * llvm::divideCeil(type.getElementTypeBitWidth(), 8))
    return nullptr;
  if (element.isInteger(1))
    return DenseElementsAttr::get(
        type, ArrayRef(llvm::map_to_vector(
                  bytes, [](char byte) { return byte != 0; })));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

LogicalResult Session::bindInputs() {
  if (options.shapes.empty() && options.constants.empty())
    return success();
  // The model itself may have had no use for it.
  context.loadDialect<DynDialect>();
  FailureOr<func::FuncOp> model = findModel(*module);
  if (failed(model))
    return failure();
  for (auto [name, shape] : options.shapes) {
    for (int64_t &size : shape)
      size = size < 0 ? ShapedType::kDynamic : size;
    if (failed(bindShape(*model, name, shape)))
      return failure();
  }
  NamedAttrList bound;
  for (const auto &[name, constant] : options.constants) {
    DenseElementsAttr given = getElements(constant, context);
    if (!given)
      return model->emitError("the constant '") << name << "' is malformed";
    FailureOr<DenseElementsAttr> value = bindConstant(*model, name, given);
    if (failed(value))
      return failure();
    bound.set(name, *value);
  }
  if (!bound.empty())
    getModule()->setAttr(kBoundInputsAttrName, bound.getDictionary(&context));
  specializeFunction(*model);
  return success();
}

LogicalResult Session::simplify() {
  PassManager manager(&context);
  buildSimplifyPipeline(manager);
  return run(manager);
}

LogicalResult Session::lower(StringRef features) {
  FailureOr<func::FuncOp> model = findModel(*module);
  if (failed(model))
    return failure();
  // The shape function then sees what TOSA's control flow does.
  PassManager tosa(&context);
  tosa.addPass(createConvertTosaToLinalgPass());
  if (context.getLoadedDialect("tosa") && failed(run(tosa)))
    return failure();
  PassManager manager(&context);
  manager.addPass(
      createEmitEntryPointPass({emitShapeFunction(*model).getName().str()}));
  ToLLVMOptions lowering;
  lowering.features = features.str();
  lowering.simplify = options.simplify;
  lowering.bf16 = options.bf16;
  lowering.exactNonFinite = options.exactNonFinite;
  lowering.profile = options.profile;
  lowering.checkBounds = options.checkBounds;
  lowering.freeWeights = true;
  buildToLLVMPipeline(manager, lowering);
  return run(manager);
}

std::vector<std::string> Session::getExternalFiles() {
  std::vector<std::string> files;
  if (auto names = getModule()->getAttrOfType<ArrayAttr>("dyn.external_files"))
    for (Attribute name : names)
      if (auto text = dyn_cast<StringAttr>(name))
        files.push_back(text.str());
  return files;
}
