# Builds, with a cross compiler, all that is needed to link a model for another architecture.
# foreign.a then holds the runtime's archive and the symbol tables of the system's libraries.

cmake_minimum_required(VERSION 3.25)
project(DynTensorForeignRuntime LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include_directories(${root}/include)
add_subdirectory(${root}/lib/Runtime Runtime EXCLUDE_FROM_ALL)

set(loader_aarch64 ld-linux-aarch64.so.1)
set(loader_x86_64 ld-linux-x86-64.so.2)
set(libraries libstdc++.so.6 libgcc_s.so.1 libm.so.6 libc.so.6 ${loader_${CMAKE_SYSTEM_PROCESSOR}})
foreach(library IN LISTS libraries)
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  add_custom_command(OUTPUT ${library}
    COMMAND ${CMAKE_OBJCOPY} -j .dynamic -j .dynsym -j .dynstr -j .gnu.version* ${path} ${library}
    DEPENDS ${path}
    VERBATIM)
endforeach()

add_custom_command(OUTPUT foreign.a
  COMMAND ${CMAKE_COMMAND} -E rm -f foreign.a
  COMMAND ${CMAKE_AR} qcSD foreign.a $<TARGET_FILE:DynModelSupport> ${libraries}
  DEPENDS DynModelSupport ${libraries}
  VERBATIM)
add_custom_target(foreign ALL DEPENDS foreign.a)

# The tests run this under an emulator.
add_executable(runtime-stress
  ${root}/test/Runtime/runtime-stress.cpp ${root}/lib/Runtime/Support/Entry.cpp)
target_link_libraries(runtime-stress PRIVATE DynRuntime DynSupportObjects)
