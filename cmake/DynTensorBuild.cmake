# Helpers for DynTensor's libraries, and the settings that keep builds short.

include(CheckLinkerFlag)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache refuses precompiled headers without this sloppiness. The other two
  # settings spare it preprocessing each source and hashing the header again.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      CCACHE_DEPEND=1 CCACHE_INODECACHE=1 ${CCACHE_PROGRAM})
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
  check_linker_flag(CXX -fuse-ld=lld DYNTENSOR_HAS_LLD)
  if(DYNTENSOR_HAS_LLD)
    add_link_options(-fuse-ld=lld)
  endif()
endif()

set(upstream_headers
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/FormatVariadic.h>
  <mlir/Conversion/LLVMCommon/Pattern.h>
  <mlir/Dialect/Affine/IR/AffineOps.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/Matchers.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>
  <mlir/Transforms/GreedyPatternRewriteDriver.h>)

add_custom_target(DynTensorIncGen)

# There are two precompiled headers, so that a change to a dyn op rebuilds only what uses dyn ops.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(DynPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(DynPrecompiled PRIVATE ${upstream_headers})
add_library(DynOpsPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(DynOpsPrecompiled PRIVATE ${upstream_headers} <DynTensor/Dialect/Dyn/DynOps.h>)
add_dependencies(DynOpsPrecompiled DynTensorIncGen)

# dyn_tablegen(<file.td> <output> <flags> [<output> <flags>]...)
function(dyn_tablegen source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    mlir_tablegen(${output} ${flags})
  endwhile()
  string(MAKE_C_IDENTIFIER "Dyn${source}IncGen" target)
  add_custom_target(${target} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(DynTensorIncGen ${target})
endfunction()

# dyn_library(<name> [USES_DYN_OPS] <source>... [LINKS <library>...])
#
# Links the shared libMLIR and libLLVM. Naming components would put a second
# copy of MLIR into the plugin.
function(dyn_library name)
  cmake_parse_arguments(ARG "USES_DYN_OPS" "" "LINKS" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINKS} MLIR LLVM)
  if(ARG_USES_DYN_OPS)
    target_precompile_headers(${name} REUSE_FROM DynOpsPrecompiled)
  else()
    target_precompile_headers(${name} REUSE_FROM DynPrecompiled)
  endif()
  add_dependencies(${name} DynTensorIncGen)
endfunction()
