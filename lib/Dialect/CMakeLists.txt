file(GLOB_RECURSE sources CONFIGURE_DEPENDS Dyn/*.cpp)
dyn_library(DynDialect ${sources})

dyn_library(DynRTDialect RT/RTOps.cpp)
