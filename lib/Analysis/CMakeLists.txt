dyn_library(DynAnalysis USES_DYN_OPS
  Dimensions.cpp
  DimensionsOfArrays.cpp
  DimensionsOfCalls.cpp
  DimensionsOfRegions.cpp
  DimensionsOfUpstreamOps.cpp
  Purity.cpp
  Rounding.cpp
  SizeFormulas.cpp
  TosaShapes.cpp
  UpstreamShapes.cpp
  LINKS DynDialect DynRTDialect)
