dyn_library(DynTransforms
  DynamicToStatic.cpp
  LINKS DynDialect)
