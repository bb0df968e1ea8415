file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
dyn_library(DynConversion ${sources}
  LINKS DynAnalysis DynDialect DynRTDialect DynSignature)
