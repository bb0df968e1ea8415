add_executable(dyn-opt dyn-opt/dyn-opt.cpp)
target_link_libraries(dyn-opt PRIVATE DynPipelines)

add_executable(dyn-reduce dyn-reduce/dyn-reduce.cpp)
target_link_libraries(dyn-reduce PRIVATE DynPipelines)

add_executable(dyn-lsp-server dyn-lsp-server/dyn-lsp-server.cpp)
target_link_libraries(dyn-lsp-server PRIVATE DynPipelines)

if(DYNTENSOR_ENABLE_ONNX)
  add_executable(dyn-translate dyn-translate/dyn-translate.cpp)
  target_link_libraries(dyn-translate PRIVATE DynImport)
endif()

if(DYNTENSOR_ENABLE_PYTHON)
  add_executable(dyn-compile-worker dyn-compile-worker/dyn-compile-worker.cpp)
  target_link_libraries(dyn-compile-worker PRIVATE DynCompiler)
  # The compile cache tells builds of the compiler apart by this.
  target_link_options(dyn-compile-worker PRIVATE LINKER:--build-id=sha1)
endif()
