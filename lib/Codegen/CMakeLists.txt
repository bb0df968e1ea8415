dyn_library(DynCodegen
  Analysis/Kernel.cpp
  Analysis/Variation.cpp
  Analysis/Work.cpp
  Fusion/FormKernels.cpp
  Fusion/FuseKernels.cpp
  Fusion/RelaxEpilogues.cpp
  Layout/AssignLayouts.cpp
  Layout/PackWeights.cpp
  Outline/Bands.cpp
  Outline/Chains.cpp
  Outline/OutlineKernels.cpp
  Outline/ParallelLoop.cpp
  Schedule/Schedule.cpp
  Schedule/Target.cpp
  Schedule/VectorCost.cpp
  Vectorize/BlockSums.cpp
  Vectorize/CheckBounds.cpp
  Vectorize/ExpandMath.cpp
  Vectorize/IndexBuilder.cpp
  Vectorize/SkipPadding.cpp
  Vectorize/TileControlFlow.cpp
  Vectorize/TileEmitter.cpp
  Vectorize/VectorBuilder.cpp
  Vectorize/VectorizeKernels.cpp
  LINKS DynRTDialect)
target_include_directories(DynCodegen PRIVATE .)
