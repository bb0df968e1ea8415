dyn_library(DynImportTorch USES_DYN_OPS
  GraphImporter.cpp
  ImportTorch.cpp
  Node.cpp
  OpRegistry.cpp
  Program.cpp
  Ops/Activation.cpp
  Ops/Complex.cpp
  Ops/ControlFlow.cpp
  Ops/Creation.cpp
  Ops/Elementwise.cpp
  Ops/Indexing.cpp
  Ops/Layout.cpp
  Ops/Linear.cpp
  Ops/Normalization.cpp
  Ops/Numbers.cpp
  Ops/Quantization.cpp
  Ops/Random.cpp
  Ops/Recurrent.cpp
  Ops/Reduction.cpp
  Ops/Resampling.cpp
  Ops/Scatters.cpp
  Ops/Selection.cpp
  Ops/Vision.cpp
  Ops/Window.cpp
  LINKS DynBuilder)
