dyn_library(DynConversion USES_DYN_OPS
  DynToLinalg/ArgReductions.cpp
  DynToLinalg/Arrays.cpp
  DynToLinalg/DynToLinalg.cpp
  DynToLinalg/IntegerMeans.cpp
  DynToLinalg/Layout.cpp
  DynToLinalg/Lowering.cpp
  DynToLinalg/Products.cpp
  DynToLinalg/Reductions.cpp
  DynToLinalg/Resize.cpp
  DynToLinalg/RoiPools.cpp
  DynToLinalg/RuntimeCalls.cpp
  DynToLinalg/TransposedConv.cpp
  DynToLinalg/Windows.cpp
  DynToLinalg/Winograd.cpp
  DynToLinalg/WinogradGuard.cpp
  FuncToEntryPoint/EmitEntryPoint.cpp
  RuntimeToLLVM/CallsToLLVM.cpp
  RuntimeToLLVM/RuntimeBuilder.cpp
  RuntimeToLLVM/RuntimeToLLVM.cpp
  RuntimeToLLVM/TensorsToLLVM.cpp
  UpstreamToRuntime/BufferBuilder.cpp
  UpstreamToRuntime/DensifyConstants.cpp
  UpstreamToRuntime/ExternalCalls.cpp
  UpstreamToRuntime/LowerCalls.cpp
  UpstreamToRuntime/LowerUpstreamOps.cpp
  UpstreamToRuntime/UpstreamChecks.cpp
  LINKS DynAnalysis DynDialect DynKernelDialect DynRTDialect DynRTTransforms DynSignature DynWeights)
