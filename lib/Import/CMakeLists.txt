find_package(Protobuf REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)

# The file format and the ops' forms come from the `onnx` package that pyproject.toml pins.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "import importlib.util as u; print(u.find_spec('onnx').submodule_search_locations[0])"
  OUTPUT_VARIABLE onnx_package OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
file(READ ${onnx_package}/onnx-ml.proto schema)
string(REPLACE "package onnx;" "package dyntensor_onnx;" schema "${schema}")
file(CONFIGURE OUTPUT onnx.proto CONTENT "${schema}" @ONLY)
add_custom_command(
  OUTPUT onnx.pb.cc onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:. onnx.proto
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/onnx.proto)
add_custom_command(
  OUTPUT Schemas.inc
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/Model/generate_schemas.py Schemas.inc
  DEPENDS Model/generate_schemas.py ${CMAKE_CURRENT_BINARY_DIR}/onnx.proto)
add_custom_command(
  OUTPUT Codebooks.inc
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/Ops/generate_codebooks.py Codebooks.inc
  DEPENDS Ops/generate_codebooks.py ${CMAKE_CURRENT_BINARY_DIR}/onnx.proto)

add_library(DynONNXSchema STATIC ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb.cc)
target_include_directories(DynONNXSchema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(DynONNXSchema PUBLIC protobuf::libprotobuf-lite)
set_target_properties(DynONNXSchema PROPERTIES CXX_VISIBILITY_PRESET hidden)

dyn_library(DynImport USES_DYN_OPS
  GraphImporter.cpp
  ImportONNX.cpp
  MainGraph.cpp
  NarrowTypes.cpp
  Node.cpp
  OpRegistry.cpp
  Path.cpp
  Protos.cpp
  Specialization.cpp
  Model/CheckOps.cpp
  Model/ExternalData.cpp
  Model/InlineFunctions.cpp
  Model/Model.cpp
  Model/NarrowValues.cpp
  Model/Schemas.cpp
  Model/SortNodes.cpp
  Model/SparseTensors.cpp
  Model/UnusedValues.cpp
  Ops/Activation.cpp
  Ops/Attention.cpp
  Ops/ControlFlow.cpp
  Ops/Creation.cpp
  Ops/Elementwise.cpp
  Ops/Formulas.cpp
  Ops/GGUF.cpp
  Ops/Grids.cpp
  Ops/Indexing.cpp
  Ops/Layout.cpp
  Ops/Linear.cpp
  Ops/Loops.cpp
  Ops/Loss.cpp
  Ops/Microsoft/Attention.cpp
  Ops/Microsoft/BlockWeights.cpp
  Ops/Microsoft/Decoder.cpp
  Ops/Microsoft/Fused.cpp
  Ops/Microsoft/Normalization.cpp
  Ops/Microsoft/Quantized.cpp
  Ops/NamedActivations.cpp
  Ops/Normalization.cpp
  Ops/Packing.cpp
  Ops/Quantization.cpp
  Ops/Random.cpp
  Ops/Recurrent.cpp
  Ops/Reduction.cpp
  Ops/Resampling.cpp
  Ops/Selection.cpp
  Ops/Sequence.cpp
  Ops/Signal.cpp
  Ops/Slicing.cpp
  Ops/Stateful.cpp
  Ops/Text.cpp
  Ops/Window.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/Codebooks.inc
  ${CMAKE_CURRENT_BINARY_DIR}/Schemas.inc
  LINKS DynBuilder DynONNXSchema)
