# Installs what other MLIR projects need, as the component `development`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/DynTensor)

set(libraries
  DynAnalysis DynCAPI DynCodegen DynConversion DynDialect DynKernelDialect DynPipelines DynRTDialect
  DynRTTransforms DynSignature DynTransforms DynWeights)
set(binaries dyn-lsp-server dyn-opt dyn-reduce DynTensorPlugin DynTensorRunnerUtils)
if(DYNTENSOR_ENABLE_ONNX)
  list(APPEND binaries dyn-translate)
endif()
set_target_properties(${binaries} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
foreach(library IN LISTS libraries)
  target_compile_features(${library} INTERFACE cxx_std_17)
endforeach()

install(TARGETS ${libraries} ${binaries} EXPORT DynTensorTargets
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/DynTensor ${PROJECT_SOURCE_DIR}/include/DynTensor-c
  ${PROJECT_BINARY_DIR}/include/DynTensor
  TYPE INCLUDE
  FILES_MATCHING PATTERN *.def PATTERN *.h PATTERN *.inc PATTERN *.td PATTERN CMakeFiles EXCLUDE)

install(EXPORT DynTensorTargets NAMESPACE DynTensor:: DESTINATION ${package_dir})
configure_package_config_file(
  ${CMAKE_CURRENT_LIST_DIR}/DynTensorConfig.cmake.in DynTensorConfig.cmake
  INSTALL_DESTINATION ${package_dir}
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(DynTensorConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/DynTensorConfig.cmake ${PROJECT_BINARY_DIR}/DynTensorConfigVersion.cmake
  DESTINATION ${package_dir})
