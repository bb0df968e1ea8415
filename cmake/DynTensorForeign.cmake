# Builds the runtime for the other architecture, if its cross compiler is installed. Sets
# foreign_archive to the file that the target DynForeignRuntime writes.

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(foreign_processor x86_64)
else()
  set(foreign_processor aarch64)
endif()
find_program(DYNTENSOR_CROSS_COMPILER ${foreign_processor}-linux-gnu-g++
  DOC "The C++ compiler for the other architecture, or OFF")
if(NOT DYNTENSOR_CROSS_COMPILER)
  message(STATUS "No ${foreign_processor}-linux-gnu-g++, so no libraries for ${foreign_processor}")
  return()
endif()

include(ExternalProject)
set(foreign_archive ${PROJECT_BINARY_DIR}/foreign/foreign.a)
ExternalProject_Add(DynForeignRuntime
  SOURCE_DIR ${PROJECT_SOURCE_DIR}/cmake/ForeignRuntime
  BINARY_DIR ${PROJECT_BINARY_DIR}/foreign
  CMAKE_ARGS
    --log-level=WARNING
    -DCMAKE_SYSTEM_NAME=Linux
    -DCMAKE_SYSTEM_PROCESSOR=${foreign_processor}
    -DCMAKE_CXX_COMPILER=${DYNTENSOR_CROSS_COMPILER}
    -DCMAKE_CXX_COMPILER_LAUNCHER=$<$<BOOL:${CCACHE_PROGRAM}>:${CCACHE_PROGRAM}>
    -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
    # The environment's flags are meant for this machine.
    -DCMAKE_CXX_FLAGS=
    -DCMAKE_EXE_LINKER_FLAGS=
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${foreign_archive}
  INSTALL_COMMAND "")
