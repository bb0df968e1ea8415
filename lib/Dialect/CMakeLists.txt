dyn_library(DynDialect USES_DYN_OPS
  Dyn/ArrayFolds.cpp
  Dyn/ArrayOps.cpp
  Dyn/CheckOps.cpp
  Dyn/CreationOps.cpp
  Dyn/DynDialect.cpp
  Dyn/DynOps.cpp
  Dyn/EffectNotes.cpp
  Dyn/EffectOps.cpp
  Dyn/Effects.cpp
  Dyn/ElementBuilder.cpp
  Dyn/ElementwiseOps.cpp
  Dyn/ExpansionOps.cpp
  Dyn/Folding.cpp
  Dyn/Folds.cpp
  Dyn/IndexingOps.cpp
  Dyn/LayoutOps.cpp
  Dyn/LayoutPatterns.cpp
  Dyn/PurityAttrs.cpp
  Dyn/ReductionOps.cpp
  Dyn/ResizeOps.cpp
  Dyn/RoiOps.cpp
  Dyn/SelectionOps.cpp
  Dyn/ShapeContext.cpp
  Dyn/ShapeInference.cpp
  Dyn/Size.cpp
  Dyn/SizeAlgebra.cpp
  Dyn/SizeEmitter.cpp
  Dyn/SizeLists.cpp
  Dyn/SliceOps.cpp
  Dyn/Winograd.cpp)

dyn_library(DynRTDialect RT/RTOps.cpp)
