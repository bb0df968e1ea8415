find_package(Protobuf REQUIRED)

# The schema comes from the `onnx` package that pyproject.toml pins.
if(NOT DYNTENSOR_ONNX_PROTO)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(u.find_spec('onnx').submodule_search_locations[0])"
    OUTPUT_VARIABLE onnx_package OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  set(DYNTENSOR_ONNX_PROTO ${onnx_package}/onnx-ml.proto)
endif()
file(READ ${DYNTENSOR_ONNX_PROTO} schema)
string(REPLACE "package onnx;" "package dyntensor_onnx;" schema "${schema}")
file(CONFIGURE OUTPUT onnx.proto CONTENT "${schema}" @ONLY)
add_custom_command(
  OUTPUT onnx.pb.cc onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:. onnx.proto
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/onnx.proto)

add_library(DynONNXSchema STATIC ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb.cc)
target_include_directories(DynONNXSchema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(DynONNXSchema PUBLIC protobuf::libprotobuf-lite)
set_target_properties(DynONNXSchema PROPERTIES CXX_VISIBILITY_PRESET hidden)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
dyn_library(DynImport ${sources}
  LINKS DynDialect DynONNXSchema)
