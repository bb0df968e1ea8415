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

set_target_properties(_runtime _compiler PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _runtime _compiler LIBRARY DESTINATION dyntensor COMPONENT python)
install(FILES ${PROJECT_SOURCE_DIR}/include/DynTensor/Runtime/dyntensor.h
  DESTINATION dyntensor/include COMPONENT python)
