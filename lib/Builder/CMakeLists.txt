dyn_library(DynBuilder USES_DYN_OPS
  Formulas.cpp
  HalfFloats.cpp
  Loops.cpp
  TensorBuilder.cpp
  ValueType.cpp
  LINKS DynDialect)
