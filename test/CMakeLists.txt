configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_program(DYNTENSOR_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
if(DYNTENSOR_LIT)
  add_custom_target(check-dyntensor
    COMMAND ${DYNTENSOR_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR}
    DEPENDS dyn-lsp-server dyn-opt DynTensorPlugin DynTensorRunnerUtils
            $<TARGET_NAME_IF_EXISTS:dyn-translate>
    USES_TERMINAL)
endif()
