dyn_library(DynCodegen
  AssignLayouts.cpp
  ExpandMath.cpp
  FormKernels.cpp
  FuseKernels.cpp
  Kernel.cpp
  OutlineKernels.cpp
  PackWeights.cpp
  Schedule.cpp
  Target.cpp
  TileControlFlow.cpp
  TileEmitter.cpp
  Variation.cpp
  VectorBuilder.cpp
  VectorCost.cpp
  VectorizeKernels.cpp
  LINKS DynRTDialect)
