configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

foreach(program runtime-stress stream-stress)
  add_executable(${program} Runtime/${program}.cpp ../lib/Runtime/Support/Entry.cpp)
  target_link_libraries(${program} PRIVATE DynRuntime DynSupportObjects)
endforeach()

add_executable(c-api-dialect CAPI/dialect.c)
target_link_libraries(c-api-dialect PRIVATE DynCAPI)

if(DYNTENSOR_SANITIZER_RUNTIME AND DYNTENSOR_ENABLE_ONNX)
  # Unlike -fsanitize=fuzzer-no-link, this may differ from the precompiled header.
  foreach(library DynDialect DynBuilder DynImport)
    target_compile_options(${library} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endforeach()
  add_executable(fuzz-importer Import/fuzz-importer.cpp)
  target_link_libraries(fuzz-importer PRIVATE DynImport)
  target_link_options(fuzz-importer PRIVATE -fsanitize=fuzzer)
endif()

find_program(DYNTENSOR_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
if(DYNTENSOR_LIT)
  add_custom_target(check-dyntensor
    COMMAND ${DYNTENSOR_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR}
    DEPENDS c-api-dialect dyn-lsp-server dyn-opt dyn-reduce DynTensorPlugin DynTensorRunnerUtils runtime-stress
            stream-stress $<TARGET_NAME_IF_EXISTS:dyn-translate>
    USES_TERMINAL)
endif()
