//===- LayoutAttrs.td -----------------------------------------------------===//
//
// Enumerations of the ops that pad and resample.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_LAYOUTATTRS_TD
#define DYNTENSOR_DIALECT_DYN_LAYOUTATTRS_TD

include "DynTensor/Dialect/Dyn/DynBase.td"

def Dyn_PadMode : Dyn_Enum<"PadMode", "source of the padded elements", [
  I32EnumAttrCase<"Constant", 0, "constant">,
  I32EnumAttrCase<"Reflect", 1, "reflect">,
  I32EnumAttrCase<"Edge", 2, "edge">,
  I32EnumAttrCase<"Wrap", 3, "wrap">]>;
def Dyn_PadModeAttr : EnumAttr<Dyn_Dialect, Dyn_PadMode, "pad_mode">;

def Dyn_ResizeMode : Dyn_Enum<"ResizeMode", "way to interpolate", [
  I32EnumAttrCase<"Nearest", 0, "nearest">,
  I32EnumAttrCase<"Linear", 1, "linear">,
  I32EnumAttrCase<"Cubic", 2, "cubic">]>;
def Dyn_ResizeModeAttr : EnumAttr<Dyn_Dialect, Dyn_ResizeMode, "resize_mode">;

def Dyn_ResizeCoordinates : Dyn_Enum<"ResizeCoordinates",
    "map from a position in the result to one in the input", [
  I32EnumAttrCase<"Asymmetric", 0, "asymmetric">,
  I32EnumAttrCase<"AlignCorners", 1, "align_corners">,
  I32EnumAttrCase<"HalfPixel", 2, "half_pixel">,
  I32EnumAttrCase<"HalfPixelSymmetric", 3, "half_pixel_symmetric">,
  I32EnumAttrCase<"PyTorchHalfPixel", 4, "pytorch_half_pixel">,
  I32EnumAttrCase<"TFHalfPixel", 5, "tf_half_pixel_for_nn">,
  I32EnumAttrCase<"Crop", 6, "tf_crop_and_resize">]>;
def Dyn_ResizeCoordinatesAttr
    : EnumAttr<Dyn_Dialect, Dyn_ResizeCoordinates, "resize_coordinates">;

def Dyn_ResizeRounding : Dyn_Enum<"ResizeRounding",
    "way to pick the nearest element", [
  I32EnumAttrCase<"RoundPreferFloor", 0, "round_prefer_floor">,
  I32EnumAttrCase<"RoundPreferCeil", 1, "round_prefer_ceil">,
  I32EnumAttrCase<"Floor", 2, "floor">,
  I32EnumAttrCase<"Ceil", 3, "ceil">,
  I32EnumAttrCase<"CeilIfShrinking", 4, "ceil_if_shrinking">]>;
def Dyn_ResizeRoundingAttr
    : EnumAttr<Dyn_Dialect, Dyn_ResizeRounding, "resize_rounding">;

#endif // DYNTENSOR_DIALECT_DYN_LAYOUTATTRS_TD
