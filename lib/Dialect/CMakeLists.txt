dyn_library(DynDialect USES_DYN_OPS
  Dyn/Effects/EffectNotes.cpp
  Dyn/Effects/EffectOps.cpp
  Dyn/Effects/Effects.cpp
  Dyn/Effects/PurityAttrs.cpp
  Dyn/IR/ArrayFolds.cpp
  Dyn/IR/ArrayOps.cpp
  Dyn/IR/AttentionOps.cpp
  Dyn/IR/CheckOps.cpp
  Dyn/IR/CreationOps.cpp
  Dyn/IR/DiscardableAttrs.cpp
  Dyn/IR/DynDialect.cpp
  Dyn/IR/DynOps.cpp
  Dyn/IR/ElementBuilder.cpp
  Dyn/IR/ElementwiseOps.cpp
  Dyn/IR/ExpansionOps.cpp
  Dyn/IR/FoldHooks.cpp
  Dyn/IR/Folding.cpp
  Dyn/IR/IndexingOps.cpp
  Dyn/IR/LayoutOps.cpp
  Dyn/IR/LayoutPatterns.cpp
  Dyn/IR/ReductionOps.cpp
  Dyn/IR/ResizeOps.cpp
  Dyn/IR/RoiOps.cpp
  Dyn/IR/SelectionOps.cpp
  Dyn/IR/SizeLists.cpp
  Dyn/IR/SliceOps.cpp
  Dyn/IR/Winograd.cpp
  Dyn/Sizes/ShapeContext.cpp
  Dyn/Sizes/ShapeInference.cpp
  Dyn/Sizes/Size.cpp
  Dyn/Sizes/SizeAlgebra.cpp
  Dyn/Sizes/SizeEmitter.cpp
  Dyn/Sizes/ValueBounds.cpp
  LINKS DynWeights)

dyn_library(DynKernelDialect Kernel/KernelDialect.cpp Kernel/KernelOps.cpp Kernel/MicroKernels.cpp)

dyn_library(DynRTDialect RT/IR/RTOps.cpp RT/IR/RuntimeFunctions.cpp)

dyn_library(DynRTTransforms USES_DYN_OPS
  RT/Transforms/CountReferences.cpp
  RT/Transforms/InsertPolls.cpp
  RT/Transforms/PlaceResults.cpp
  RT/Transforms/Profile.cpp
  RT/Transforms/ShareKernels.cpp
  LINKS DynDialect DynKernelDialect DynRTDialect)
