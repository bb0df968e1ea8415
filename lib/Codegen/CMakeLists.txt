file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
dyn_library(DynCodegen ${sources}
  LINKS DynRTDialect)
