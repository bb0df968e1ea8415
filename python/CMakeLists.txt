find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_runtime NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS bindings/Runtime.cpp)
target_link_libraries(_runtime PRIVATE DynRuntime Python::NumPy)

# In a wheel, LLVM's libraries are in dyntensor/lib. The old kind of search path, unlike the new,
# comes before LD_LIBRARY_PATH.
set(programs dyn-compile-worker dyn-opt dyn-translate)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/../lib INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET ${programs} APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)

install(TARGETS _runtime LIBRARY DESTINATION dyntensor COMPONENT python)
install(TARGETS ${programs} RUNTIME DESTINATION dyntensor/bin COMPONENT python)
install(FILES ${PROJECT_SOURCE_DIR}/include/DynTensor/Runtime/dyntensor.h
  DESTINATION dyntensor/include COMPONENT python)
install(FILES ${PROJECT_SOURCE_DIR}/examples/run_model.c
  DESTINATION dyntensor/examples COMPONENT python)
install(CODE [[
  set(program "$<TARGET_FILE:dyn-compile-worker>")
  set(package "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/dyntensor")
]] SCRIPT BundleLibraries.cmake COMPONENT bundle EXCLUDE_FROM_ALL)

# For the tests of the command, and of the compiler's process.
add_library(WrongRewritePlugin MODULE ${PROJECT_SOURCE_DIR}/test/python/WrongRewrite.cpp)
target_link_libraries(WrongRewritePlugin PRIVATE MLIR LLVM)
target_precompile_headers(WrongRewritePlugin REUSE_FROM DynPrecompiled)
set_target_properties(WrongRewritePlugin PROPERTIES PREFIX "" DEFINE_SYMBOL "")
