//===- BindParams.cpp -----------------------------------------------------===//
//
// Specialises a function for some sizes and arguments.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Refinement.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Transforms/Shapes.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/APSInt.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_BINDPARAMSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

std::string dyn::getArgumentName(func::FuncOp function, unsigned index) {
  auto name = function.getArgAttrOfType<StringAttr>(index, kNameAttrName);
  return name ? name.str() : "arg" + std::to_string(index);
}

std::string dyn::getResultName(func::FuncOp function, unsigned index) {
  auto name = function.getResultAttrOfType<StringAttr>(index, kNameAttrName);
  return name ? name.str() : "result" + std::to_string(index);
}

static InFlightDiagnostic refuse(func::FuncOp function, StringRef argument) {
  return emitError(function.getLoc()) << "cannot bind '" << argument << "': ";
}

/// Returns null, after an error, if there is no such argument to bind.
static BlockArgument findArgument(func::FuncOp function, StringRef name) {
  if (function.isExternal() ||
      !function.symbolKnownUseEmpty(function->getParentOp())) {
    refuse(function, name) << "@" << function.getName()
                           << " must have a body, and nothing may refer to it";
    return nullptr;
  }
  SmallVector<std::string> names;
  for (BlockArgument argument : function.getArguments()) {
    names.push_back(getArgumentName(function, argument.getArgNumber()));
    if (names.back() == name)
      return argument;
  }
  refuse(function, name) << "there is no such input; the inputs are ["
                         << llvm::join(names, ", ") << "]";
  return nullptr;
}

static void replaceArgument(func::FuncOp function, BlockArgument argument,
                            Value replacement) {
  // Later arguments move up, but keep the names that their positions gave them.
  for (unsigned index :
       llvm::seq(argument.getArgNumber() + 1, function.getNumArguments()))
    function.setArgAttr(index, kNameAttrName,
                        StringAttr::get(function.getContext(),
                                        getArgumentName(function, index)));
  argument.replaceAllUsesWith(replacement);
  (void)function.eraseArgument(argument.getArgNumber());
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

LogicalResult dyn::bindShape(func::FuncOp function, StringRef name,
                             ArrayRef<int64_t> shape) {
  BlockArgument argument = findArgument(function, name);
  if (!argument)
    return failure();
  auto array = dyn_cast<ArrayType>(argument.getType());
  auto type =
      array ? array.getItemType() : dyn_cast<TensorType>(argument.getType());
  if (!type)
    return shape.empty() && argument.getType().isIntOrIndexOrFloat()
               ? success()
               : refuse(function, name)
                     << argument.getType() << " has no shape";
  if (type.hasRank() && type.getRank() != static_cast<int64_t>(shape.size()))
    return refuse(function, name)
           << "its rank is " << type.getRank() << ", not " << shape.size();

  SmallVector<int64_t> sizes(shape);
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    int64_t declared =
        type.hasRank() ? type.getDimSize(axis) : ShapedType::kDynamic;
    if (ShapedType::isDynamic(size))
      size = declared;
    else if (size < 0 || size > kMaxSize)
      return refuse(function, name) << "a size must lie between 0 and "
                                    << kMaxSize << ", but one is " << size;
    else if (ShapedType::isStatic(declared) && declared != size)
      return refuse(function, name)
             << "axis " << axis << " has size " << declared << ", not " << size;
  }
  IRRewriter rewriter(function.getContext());
  TensorType bound = type.clone(sizes);
  refineType(rewriter, argument, array ? ArrayType::get(bound) : Type(bound));
  function.setFunctionType(rewriter.getFunctionType(
      function.front().getArgumentTypes(), function.getResultTypes()));
  return success();
}

//===----------------------------------------------------------------------===//
// Constants
//===----------------------------------------------------------------------===//

static bool isUnsigned(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

static APSInt getInteger(IntegerAttr number) {
  return APSInt(number.getValue(), isUnsigned(number.getType()));
}

/// Rounds a number to a float type. Returns null if an integer type cannot hold
/// it exactly, or a float type overflows.
static Attribute convertNumber(Attribute number, Type type) {
  constexpr auto kRounding = APFloat::rmNearestTiesToEven;
  auto real = dyn_cast<FloatAttr>(number);
  bool flag = false;
  if (auto floatType = dyn_cast<FloatType>(type)) {
    APFloat value =
        real ? real.getValue() : APFloat(floatType.getFloatSemantics());
    APFloat::opStatus status = APFloat::opOK;
    if (real) {
      status = value.convert(floatType.getFloatSemantics(), kRounding, &flag);
    } else {
      APSInt integer = getInteger(cast<IntegerAttr>(number));
      status = value.convertFromAPInt(integer, integer.isSigned(), kRounding);
    }
    return status & APFloat::opOverflow ? nullptr : FloatAttr::get(type, value);
  }

  APSInt result(type.isIndex() ? IndexType::kInternalStorageBitWidth
                               : type.getIntOrFloatBitWidth(),
                isUnsigned(type));
  bool isExact = false;
  if (real) {
    isExact = real.getValue().convertToInteger(result, kRounding, &flag) ==
              APFloat::opOK;
  } else {
    APSInt integer = getInteger(cast<IntegerAttr>(number));
    result = APSInt(integer.extOrTrunc(result.getBitWidth()), isUnsigned(type));
    isExact = APSInt::isSameValue(result, integer);
  }
  return isExact ? IntegerAttr::get(type, result) : nullptr;
}

FailureOr<DenseElementsAttr> dyn::bindConstant(func::FuncOp function,
                                               StringRef name,
                                               DenseElementsAttr value) {
  BlockArgument argument = findArgument(function, name);
  if (!argument)
    return failure();
  Type declared = argument.getType();
  Type elementType = getElementTypeOrSelf(declared);
  auto tensor = dyn_cast<TensorType>(declared);
  if (!elementType.isIntOrIndexOrFloat() ||
      (!tensor && elementType != declared) ||
      !value.getElementType().isIntOrIndexOrFloat())
    return refuse(function, name)
           << "only a number or a tensor of numbers can be a constant";
  if (!tensor)
    tensor = RankedTensorType::get({}, elementType);

  SmallVector<int64_t> shape(value.getType().getShape());
  if (shape.empty() && tensor.hasStaticShape() && tensor.getNumElements() == 1)
    shape.assign(tensor.getRank(), 1);
  if (tensor.hasRank() &&
      failed(verifyCompatibleShape(shape, tensor.getShape())))
    return refuse(function, name)
           << "a value of shape [" << shape << "] does not fit " << declared;

  auto type = RankedTensorType::get(shape, elementType);
  if (value.getElementType() == elementType) {
    value = value.reshape(type);
  } else {
    SmallVector<Attribute> elements;
    for (Attribute element : value.getValues<Attribute>()) {
      elements.push_back(convertNumber(element, elementType));
      if (!elements.back())
        return refuse(function, name)
               << elementType << " cannot hold " << element;
    }
    value = DenseElementsAttr::get(type, elements);
  }

  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(argument.getLoc(), &function.front());
  TypedAttr attribute =
      isa<TensorType>(declared) ? value : value.getSplatValue<TypedAttr>();
  // Only `dyn.constant` holds unsigned integers, and it holds only tensors.
  Value constant;
  if (!elementType.isUnsignedInteger())
    constant = arith::ConstantOp::create(builder, attribute);
  else if (isa<TensorType>(declared))
    constant = ConstantOp::create(builder, type, value);
  else
    return refuse(function, name) << "an unsigned scalar has no constants";
  replaceArgument(function, argument,
                  castTo(builder, builder.getLoc(), constant, declared));
  return value;
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

LogicalResult dyn::bindSymbol(func::FuncOp function, StringRef name,
                              StringRef symbol) {
  BlockArgument argument = findArgument(function, name);
  if (!argument)
    return failure();
  auto target = dyn_cast_if_present<func::FuncOp>(
      SymbolTable::lookupSymbolIn(function->getParentOp(), symbol));
  if (!target)
    return refuse(function, name) << "there is no function @" << symbol;
  if (target.getFunctionType() != argument.getType())
    return refuse(function, name)
           << "its type is " << argument.getType() << ", but that of @"
           << symbol << " is " << target.getFunctionType();
  auto builder = OpBuilder::atBlockBegin(&function.front());
  replaceArgument(function, argument,
                  func::ConstantOp::create(builder, argument.getLoc(),
                                           argument.getType(), symbol));
  return success();
}

void dyn::specializeFunction(func::FuncOp function) {
  function.getContext()->loadDialect<DynDialect>();
  auto module = function->getParentOfType<ModuleOp>();
  ShapeRefiner refiner(function.getContext());
  // Inlining may turn an indirect call into a direct one, and so on.
  do {
    refiner.refine(module,
                   function.symbolKnownUseEmpty(module) ? function : nullptr);
  } while (inlineFunctions(module));
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

static LogicalResult bindShapeText(func::FuncOp function, StringRef name,
                                   StringRef text) {
  SmallVector<int64_t> shape;
  for (StringRef size : llvm::split(text, 'x')) {
    if (text.empty())
      break;
    shape.push_back(ShapedType::kDynamic);
    if (size != "?" && size.getAsInteger(10, shape.back()))
      return refuse(function, name)
             << "'" << text << "' is not a shape such as 1x3x?";
  }
  return bindShape(function, name, shape);
}

/// Reads a number, a list of numbers or a dense attribute. Returns null for
/// anything else.
static DenseElementsAttr parseConstant(StringRef text, MLIRContext *context) {
  ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  Attribute parsed = parseAttribute(text, context);
  if (!parsed || isa<DenseElementsAttr>(parsed))
    return cast_if_present<DenseElementsAttr>(parsed);
  auto list = dyn_cast<ArrayAttr>(parsed);
  SmallVector<Attribute> numbers(list ? list.getValue() : ArrayRef(parsed));
  if (!llvm::all_of(numbers, llvm::IsaPred<IntegerAttr, FloatAttr>))
    return nullptr;
  Builder builder(context);
  Type type = llvm::any_of(numbers, llvm::IsaPred<FloatAttr>)
                  ? Type(builder.getF64Type())
                  : builder.getI64Type();
  for (Attribute &number : numbers)
    number = convertNumber(number, type);
  if (llvm::is_contained(numbers, nullptr))
    return nullptr;
  SmallVector<int64_t> shape(list ? 1 : 0, numbers.size());
  return DenseElementsAttr::get(RankedTensorType::get(shape, type), numbers);
}

static LogicalResult bindConstantText(func::FuncOp function, StringRef name,
                                      StringRef text) {
  DenseElementsAttr value = parseConstant(text, function.getContext());
  if (!value)
    return refuse(function, name)
           << "'" << text
           << "' is not a number, a list of numbers or a dense attribute";
  return bindConstant(function, name, value);
}

static LogicalResult bindSymbolText(func::FuncOp function, StringRef name,
                                    StringRef text) {
  text.consume_front("@");
  return bindSymbol(function, name, text);
}

namespace {
struct BindParamsPass final : dyn::impl::BindParamsPassBase<BindParamsPass> {
  using Base::Base;

  func::FuncOp findFunction() {
    ModuleOp module = getOperation();
    while (module.getOps<func::FuncOp>().empty() &&
           llvm::hasSingleElement(module.getOps<ModuleOp>()))
      module = *module.getOps<ModuleOp>().begin();
    StringRef name = functionName.empty() ? "main" : StringRef(functionName);
    if (auto named = module.lookupSymbol<func::FuncOp>(name))
      return named;
    auto candidates = llvm::filter_to_vector(
        module.getOps<func::FuncOp>(), std::mem_fn(&func::FuncOp::isPublic));
    if (functionName.empty() && candidates.size() == 1)
      return candidates.front();
    emitError(module.getLoc()) << "there is no function @" << name
                               << "; name one with the option 'function'";
    return nullptr;
  }

  void runOnOperation() override {
    func::FuncOp function = findFunction();
    auto bindAll = [&](ArrayRef<std::string> items, auto bind) {
      return llvm::all_of(items, [&](StringRef item) {
        if (!item.contains('='))
          return succeeded(refuse(function, item) << "expected name=value");
        auto [name, text] = item.rsplit('=');
        return succeeded(bind(function, name, text));
      });
    };
    if (!function || !bindAll(shapes, bindShapeText) ||
        !bindAll(constants, bindConstantText) ||
        !bindAll(symbols, bindSymbolText))
      return signalPassFailure();
    specializeFunction(function);
  }
};
} // namespace
