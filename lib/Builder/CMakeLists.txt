dyn_library(DynBuilder USES_DYN_OPS
  Activations.cpp
  DeformConv.cpp
  Einsum.cpp
  Formulas.cpp
  GridSample.cpp
  HalfFloats.cpp
  Loops.cpp
  Module.cpp
  Random.cpp
  Recurrence.cpp
  Scatters.cpp
  Statistics.cpp
  TensorBuilder.cpp
  ValueType.cpp
  LINKS DynDialect)
