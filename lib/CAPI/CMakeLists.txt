dyn_library(DynCAPI Dialect.cpp LINKS DynPipelines)

# The shared MLIR lacks its own C API. That one's target would also link MLIR's
# static libraries, and so a second copy of it.
get_target_property(upstream_c_api MLIRCAPIIR LOCATION)
target_link_libraries(DynCAPI PUBLIC ${upstream_c_api} MLIR)
