cmake_minimum_required(VERSION 3.25)
project(DynTensor VERSION 0.1.0 LANGUAGES C CXX ASM)

option(DYNTENSOR_ENABLE_ONNX "Build the ONNX importer (needs protobuf)" OFF)
option(DYNTENSOR_ENABLE_PYTHON "Build the Python modules (needs the importer and lld)" OFF)
if(DYNTENSOR_ENABLE_PYTHON)
  set(DYNTENSOR_ENABLE_ONNX ON)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "DynTensor needs MLIR 22, but ${MLIR_DIR} is ${LLVM_PACKAGE_VERSION}")
endif()
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

include_directories(${PROJECT_SOURCE_DIR}/include)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
add_compile_options(-Wall -Wextra -Wno-unused-parameter)
include(DynTensorSanitizers)
include(DynTensorBuild)

add_subdirectory(include/DynTensor)
add_subdirectory(lib)
add_subdirectory(tools)

add_custom_target(dyntensor-reference
  COMMAND ${CMAKE_COMMAND} -DTABLEGEN=${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen "-DMLIR_INCLUDE=${MLIR_INCLUDE_DIRS}"
          -DOUTPUT=docs/reference -P cmake/WriteReference.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)

include(DynTensorInstall)
add_subdirectory(test)
if(DYNTENSOR_ENABLE_PYTHON)
  add_subdirectory(python)
endif()
