# Instruments all of DynTensor with the sanitizers in DYNTENSOR_SANITIZERS.

set(DYNTENSOR_SANITIZERS "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
if(NOT DYNTENSOR_SANITIZERS)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "DYNTENSOR_SANITIZERS needs Clang, but the compiler is ${CMAKE_CXX_COMPILER_ID}")
endif()

add_compile_options(-fsanitize=${DYNTENSOR_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
# That check reads the bytes before a function, which generated code need not have.
add_compile_options(-fno-sanitize=function)
add_link_options(-fsanitize=${DYNTENSOR_SANITIZERS})

if(DYNTENSOR_SANITIZERS MATCHES address)
  # The runtime is shared, so that Python and stock mlir-opt can preload it and models can link it.
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  set(DYNTENSOR_SANITIZER_RUNTIME ${runtime} CACHE INTERNAL "")
  cmake_path(GET runtime PARENT_PATH runtime_folder)
  add_link_options(-shared-libsan LINKER:-rpath,${runtime_folder})
endif()
