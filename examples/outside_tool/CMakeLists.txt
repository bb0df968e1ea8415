# A tool of another project, built against an installed DynTensor.
cmake_minimum_required(VERSION 3.25)
project(DemoOpt LANGUAGES C CXX)

find_package(DynTensor 0.1 REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

include_directories(SYSTEM ${DYNTENSOR_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
set(LLVM_TARGET_DEFINITIONS DemoOps.td)
mlir_tablegen(DemoDialect.h.inc -gen-dialect-decls -dialect=demo)
mlir_tablegen(DemoDialect.cpp.inc -gen-dialect-defs -dialect=demo)
mlir_tablegen(DemoOps.h.inc -gen-op-decls)
mlir_tablegen(DemoOps.cpp.inc -gen-op-defs)

add_executable(demo-opt demo-opt.cpp ${TABLEGEN_OUTPUT})
target_link_libraries(demo-opt PRIVATE DynTensor::DynPipelines)
