find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Two modules, so that running a model loads no MLIR.
nanobind_add_module(_runtime NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS bindings/Runtime.cpp)
target_link_libraries(_runtime PRIVATE DynRuntime Python::NumPy)

nanobind_add_module(_compiler NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS bindings/Compiler.cpp)
target_link_libraries(_compiler PRIVATE DynCompiler)
# The compile cache tells builds of the compiler apart by this.
target_link_options(_compiler PRIVATE LINKER:--build-id=sha1)

# In a wheel, LLVM's libraries are in dyntensor/lib. The old kind of search path, unlike the new,
# also serves for the libraries that those need.
set(programs dyn-opt dyn-translate)
set_target_properties(_compiler PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(_compiler ${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET _compiler ${programs} APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)

install(TARGETS _runtime _compiler LIBRARY DESTINATION dyntensor COMPONENT python)
install(TARGETS ${programs} RUNTIME DESTINATION dyntensor/bin COMPONENT python)
install(FILES ${PROJECT_SOURCE_DIR}/include/DynTensor/Runtime/dyntensor.h
  DESTINATION dyntensor/include COMPONENT python)
install(CODE [[
  set(module "$<TARGET_FILE:_compiler>")
  set(package "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/dyntensor")
]] SCRIPT BundleLibraries.cmake COMPONENT bundle EXCLUDE_FROM_ALL)

# For the tests of `dyntensor verify`.
add_library(WrongRewritePlugin MODULE ${PROJECT_SOURCE_DIR}/test/python/WrongRewrite.cpp)
target_link_libraries(WrongRewritePlugin PRIVATE MLIR LLVM)
target_precompile_headers(WrongRewritePlugin REUSE_FROM DynPrecompiled)
set_target_properties(WrongRewritePlugin PROPERTIES PREFIX "" DEFINE_SYMBOL "")
