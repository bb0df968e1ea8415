//===- ElementwiseOps.td --------------------------------------------------===//
//
// Ops that work on each element alone. Operands broadcast as in NumPy: (C1)
// aligned at their last axis, sizes are equal or 1.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_ELEMENTWISEOPS_TD
#define DYNTENSOR_DIALECT_DYN_ELEMENTWISEOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

def Dyn_Elementwise : NativeOpTrait<"Elementwise"> {
  let cppNamespace = "::mlir::dyn::OpTrait";
}

class Dyn_ElementwiseOp<string mnemonic, list<Trait> traits = []>
    : Dyn_ElementOp<mnemonic, [Dyn_Elementwise] # traits> {
  let extraClassDefinition = shapedDefinitions # [{
    ::llvm::LogicalResult $cppClass::inferShapes(ShapeInference &shapes) {
      return detail::inferElementwiseShape(*this, shapes);
    }
    ::mlir::Value $cppClass::buildElement(ElementBuilder &builder,
                                          ::mlir::ValueRange indices) {
      return detail::buildElementwise(*this, builder, indices);
    }
  }];
  let assemblyFormat =
      "operands attr-dict `:` type(operands) `->` type($result)";
}

class Dyn_UnaryOp<string mnemonic, string doc, Type tensor = Dyn_FloatTensor>
    : Dyn_ElementwiseOp<mnemonic, [Dyn_KeepsElementType]> {
  let summary = doc;
  let arguments = (ins tensor:$input);
  let results = (outs tensor:$result);
}

class Dyn_BinaryOp<string mnemonic, string doc, Type tensor = Dyn_NumberTensor>
    : Dyn_ElementwiseOp<mnemonic,
                        [Dyn_SameElementType<["lhs", "rhs", "result"]>]> {
  let summary = doc;
  let arguments = (ins tensor:$lhs, tensor:$rhs);
  let results = (outs tensor:$result);
}

def Dyn_AbsOp : Dyn_UnaryOp<"abs", "Absolute value", Dyn_NumberTensor>;
def Dyn_NegOp : Dyn_UnaryOp<"neg", "Negation", Dyn_NumberTensor>;
def Dyn_NotOp : Dyn_UnaryOp<"not", "Inverts every bit", Dyn_BitsTensor>;
def Dyn_CeilOp : Dyn_UnaryOp<"ceil", "Rounds up">;
def Dyn_FloorOp : Dyn_UnaryOp<"floor", "Rounds down">;
def Dyn_RoundOp : Dyn_UnaryOp<"round", "Rounds to nearest, ties to even">;
def Dyn_SqrtOp : Dyn_UnaryOp<"sqrt", "Square root">;
def Dyn_ExpOp : Dyn_UnaryOp<"exp", "Natural exponential">;
def Dyn_LogOp : Dyn_UnaryOp<"log", "Natural logarithm">;
def Dyn_Log1pOp : Dyn_UnaryOp<"log1p", "`log(1 + x)`, accurate near 0">;
def Dyn_SigmoidOp : Dyn_UnaryOp<"sigmoid", "Logistic function">;
def Dyn_ErfOp : Dyn_UnaryOp<"erf", "Error function">;
def Dyn_SinOp : Dyn_UnaryOp<"sin", "Sine">;
def Dyn_CosOp : Dyn_UnaryOp<"cos", "Cosine">;
def Dyn_TanOp : Dyn_UnaryOp<"tan", "Tangent">;
def Dyn_AsinOp : Dyn_UnaryOp<"asin", "Inverse sine">;
def Dyn_AcosOp : Dyn_UnaryOp<"acos", "Inverse cosine">;
def Dyn_AtanOp : Dyn_UnaryOp<"atan", "Inverse tangent">;
def Dyn_SinhOp : Dyn_UnaryOp<"sinh", "Hyperbolic sine">;
def Dyn_CoshOp : Dyn_UnaryOp<"cosh", "Hyperbolic cosine">;
def Dyn_TanhOp : Dyn_UnaryOp<"tanh", "Hyperbolic tangent">;
def Dyn_AsinhOp : Dyn_UnaryOp<"asinh", "Inverse hyperbolic sine">;
def Dyn_AcoshOp : Dyn_UnaryOp<"acosh", "Inverse hyperbolic cosine">;
def Dyn_AtanhOp : Dyn_UnaryOp<"atanh", "Inverse hyperbolic tangent">;

def Dyn_AddOp : Dyn_BinaryOp<"add", "Addition; integers wrap"> {
  let description = [{
    Like all elementwise ops, it broadcasts: (C1) aligned at their last axis,
    the operands' sizes are equal or 1. A `?` may turn out to be 1.

    ```mlir
    %0 = dyn.add %x, %y : tensor<?x4xf32>, tensor<?xf32> -> tensor<?x4xf32>
    ```
  }];
}
def Dyn_SubOp : Dyn_BinaryOp<"sub", "Subtraction; integers wrap">;
def Dyn_MulOp : Dyn_BinaryOp<"mul", "Multiplication; integers wrap">;
def Dyn_DivOp : Dyn_BinaryOp<"div", "Division; integers round towards zero"> {
  let description = "Requires (C2) that no integer divisor is zero.";
}
def Dyn_RemOp : Dyn_BinaryOp<"rem", "Remainder with the dividend's sign"> {
  let description = Dyn_DivOp.description;
}
def Dyn_ModOp : Dyn_BinaryOp<"mod", "Remainder with the divisor's sign"> {
  let description = Dyn_DivOp.description;
}
def Dyn_PowOp : Dyn_BinaryOp<"pow", "Power; integers wrap"> {
  let description = "A negative power of an integer rounds towards zero.";
}
def Dyn_MinOp : Dyn_BinaryOp<"min", "Minimum; NaN if either operand is">;
def Dyn_MaxOp : Dyn_BinaryOp<"max", "Maximum; NaN if either operand is">;
def Dyn_AndOp : Dyn_BinaryOp<"and", "Bitwise and", Dyn_BitsTensor>;
def Dyn_OrOp : Dyn_BinaryOp<"or", "Bitwise or", Dyn_BitsTensor>;
def Dyn_XorOp : Dyn_BinaryOp<"xor", "Bitwise exclusive or", Dyn_BitsTensor>;
def Dyn_ShiftLeftOp : Dyn_BinaryOp<"shift_left", "Shifts bits up",
                                   Dyn_IntegerTensor> {
  let description = [{
    The distance counts as unsigned. From the type's width on, it shifts out
    every bit.
  }];
}
def Dyn_ShiftRightOp : Dyn_BinaryOp<"shift_right",
    "Shifts bits down, keeping any sign", Dyn_IntegerTensor> {
  let description = Dyn_ShiftLeftOp.description;
}

def Dyn_CompareOp : Dyn_ElementwiseOp<"compare",
    [Dyn_SameElementType<["lhs", "rhs"]>]> {
  let summary = "Comparison";
  let description = [{
    Only `ne` holds for a NaN.

    ```mlir
    %0 = dyn.compare gt %x, %y : tensor<?xf32>, tensor<f32> -> tensor<?xi1>
    ```
  }];
  let arguments = (ins Dyn_PredicateAttr:$predicate, Dyn_Tensor:$lhs,
                       Dyn_Tensor:$rhs);
  let results = (outs Dyn_BoolTensor:$result);
  let assemblyFormat =
      "$predicate operands attr-dict `:` type(operands) `->` type($result)";
}

def Dyn_SelectOp : Dyn_ElementwiseOp<"select",
    [Dyn_SameElementType<["on_true", "on_false", "result"]>]> {
  let summary = "Picks each element from one of two tensors";
  let arguments = (ins Dyn_BoolTensor:$condition, Dyn_Tensor:$on_true,
                       Dyn_Tensor:$on_false);
  let results = (outs Dyn_Tensor:$result);
}

def Dyn_CastOp : Dyn_ElementwiseOp<"cast"> {
  let summary = "Converts to another element type";
  let description = [{
    Anything but zero is true. Integers wrap. A float becomes an integer by
    rounding towards zero, saturating at 64 bits and wrapping; NaN becomes 0.

    ```mlir
    %0 = dyn.cast %x : tensor<?xi64> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input);
  let results = (outs Dyn_Tensor:$result);
  let hasFolder = 1;
}

def Dyn_BitcastOp : Dyn_ElementwiseOp<"bitcast"> {
  let summary = "Reads the bits of each element as another type";
  let description = [{
    Requires (C2) element types of one width.

    ```mlir
    %0 = dyn.bitcast %x : tensor<?xf32> -> tensor<?xui32>
    ```
  }];
  let arguments = (ins Dyn_NumberTensor:$input);
  let results = (outs Dyn_NumberTensor:$result);
}

#endif // DYNTENSOR_DIALECT_DYN_ELEMENTWISEOPS_TD
