dyn_library(DynAnalysis USES_DYN_OPS
  Dimensions.cpp
  DimensionsOfArrays.cpp
  DimensionsOfCalls.cpp
  DimensionsOfRegions.cpp
  Purity.cpp
  Rounding.cpp
  SizeFormulas.cpp
  LINKS DynDialect DynRTDialect)
