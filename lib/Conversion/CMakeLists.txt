dyn_library(DynConversion
  CountReferences.cpp
  DynToLinalg/Contractions.cpp
  DynToLinalg/DynToLinalg.cpp
  DynToLinalg/Lowering.cpp
  DynToLinalg/RuntimeCalls.cpp
  DynToLinalg/Windows.cpp
  EmitEntryPoint.cpp
  RuntimeToLLVM/CallsToLLVM.cpp
  RuntimeToLLVM/RuntimeBuilder.cpp
  RuntimeToLLVM/RuntimeToLLVM.cpp
  RuntimeToLLVM/TensorsToLLVM.cpp
  LINKS DynDialect DynRTDialect DynSignature)
