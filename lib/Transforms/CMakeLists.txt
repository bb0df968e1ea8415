file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
dyn_library(DynTransforms ${sources}
  LINKS DynAnalysis DynDialect)
