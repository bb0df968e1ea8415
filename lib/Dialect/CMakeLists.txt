dyn_library(DynDialect
  Dyn/ArrayOps.cpp
  Dyn/DynDialect.cpp
  Dyn/DynOps.cpp
  Dyn/ElementBuilder.cpp
  Dyn/ElementwiseOps.cpp
  Dyn/Folding.cpp
  Dyn/Folds.cpp
  Dyn/IndexingOps.cpp
  Dyn/LayoutOps.cpp
  Dyn/ReductionOps.cpp
  Dyn/SelectionOps.cpp
  Dyn/ShapeContext.cpp
  Dyn/ShapeInference.cpp
  Dyn/Size.cpp
  Dyn/SizeAlgebra.cpp
  Dyn/SizeEmitter.cpp)

dyn_library(DynRTDialect RT/RTOps.cpp)
