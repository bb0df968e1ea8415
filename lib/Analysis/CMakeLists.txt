file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
dyn_library(DynAnalysis ${sources}
  LINKS DynDialect)
