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

dyn_library(DynImport
  GraphImporter.cpp
  ImportONNX.cpp
  Node.cpp
  OpRegistry.cpp
  Ops/ControlFlow.cpp
  Ops/Creation.cpp
  Ops/Elementwise.cpp
  Ops/Indexing.cpp
  Ops/Layout.cpp
  Ops/Linear.cpp
  Ops/Merging.cpp
  Ops/Normalization.cpp
  Ops/Reduction.cpp
  Ops/Selection.cpp
  Ops/Sequence.cpp
  Ops/Window.cpp
  Protos.cpp
  TensorBuilder.cpp
  LINKS DynDialect DynONNXSchema)
