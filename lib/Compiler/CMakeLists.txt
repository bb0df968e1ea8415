dyn_library(DynPipelines Pipelines.cpp LINKS DynTransforms DynConversion DynCodegen)

add_library(DynTensorPlugin MODULE Plugin.cpp)
target_link_libraries(DynTensorPlugin PRIVATE DynPipelines)
target_compile_definitions(DynTensorPlugin PRIVATE DYNTENSOR_VERSION="${PROJECT_VERSION}")
set_target_properties(DynTensorPlugin PROPERTIES PREFIX "")

if(NOT DYNTENSOR_ENABLE_PYTHON)
  return()
endif()

set(support_archive ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY}/libDynModelSupport.a)
add_library(DynSupportArchive STATIC SupportArchive.S)
add_dependencies(DynSupportArchive DynModelSupport)
target_compile_definitions(DynSupportArchive PRIVATE DYNTENSOR_SUPPORT_ARCHIVE="${support_archive}")
include(DynTensorForeign)
if(foreign_archive)
  add_dependencies(DynSupportArchive DynForeignRuntime)
  target_compile_definitions(DynSupportArchive PRIVATE DYNTENSOR_FOREIGN_ARCHIVE="${foreign_archive}")
endif()
set_property(SOURCE SupportArchive.S PROPERTY OBJECT_DEPENDS ${support_archive} ${foreign_archive})

find_library(LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
find_library(LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
dyn_library(DynCompiler
  Backend.cpp
  Compiler.cpp
  FileKind.cpp
  Inspect.cpp
  Linker.cpp
  MaskedStores.cpp
  Partition.cpp
  PassSteps.cpp
  Seal.cpp
  Session.cpp
  Variants.cpp
  Weights.cpp
  LINKS DynPipelines DynImport DynImportTorch DynSupportArchive ${LLD_ELF} ${LLD_COMMON} z zstd)
if(DYNTENSOR_SANITIZER_RUNTIME)
  # The support code in each model is instrumented too.
  set_property(SOURCE Linker.cpp
    APPEND PROPERTY COMPILE_DEFINITIONS DYNTENSOR_SANITIZER_RUNTIME="${DYNTENSOR_SANITIZER_RUNTIME}")
endif()
