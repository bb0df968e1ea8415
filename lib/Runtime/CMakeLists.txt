# Results must not depend on whether the compiler fuses a multiply and an add.
add_compile_options(-O3 -ffp-contract=off -fno-trapping-math -ffunction-sections -fdata-sections)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Those helpers are only in the static libgcc, which a user need not have.
  add_compile_options(-mno-outline-atomics)
endif()
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_library(DynSignature STATIC Signature.cpp)

# The side that loads and runs models.
find_package(Threads REQUIRED)
add_library(DynHostObjects OBJECT
  Arena.cpp Call.cpp Checks.cpp CPUFeatures.cpp LendingCall.cpp Limits.cpp MemoryPool.cpp Model.cpp
  StepCall.cpp Stream.cpp ThreadPool.cpp Workers.cpp)
add_library(DynRuntime STATIC Library.cpp)
target_link_libraries(DynRuntime PRIVATE DynHostObjects PUBLIC DynSignature Threads::Threads ${CMAKE_DL_LIBS})

# The side that generated code calls.
add_library(DynSupportObjects OBJECT
  Support/ArrayJoins.cpp
  Support/Arrays.cpp
  Support/Bands.cpp
  Support/BFloat16.cpp
  Support/Buffers.cpp
  Support/Context.cpp
  Support/Determinant.cpp
  Support/DFT.cpp
  Support/FFT.cpp
  Support/Growth.cpp
  Support/HostCalls.cpp
  Support/Launch.cpp
  Support/NMS.cpp
  Support/Polling.cpp
  Support/Profile.cpp
  Support/Random.cpp
  Support/Ranking.cpp
  Support/Scan.cpp
  Support/Scatter.cpp
  Support/Search.cpp
  Support/Stores.cpp
  Support/TopK.cpp
  Support/Unique.cpp)

# The compiler embeds this archive, and links it into every model.
add_library(DynModelSupport STATIC
  Embedded/CAPI.cpp Embedded/ChooseVariant.cpp Embedded/Exports.cpp Embedded/StartUp.cpp
  Signature.cpp Support/Entry.cpp)
target_link_libraries(DynModelSupport PRIVATE DynHostObjects DynSupportObjects)

# For running the output of dyn-to-llvm with mlir-runner.
add_library(DynTensorRunnerUtils SHARED)
target_link_libraries(DynTensorRunnerUtils PRIVATE DynSupportObjects DynSignature)
