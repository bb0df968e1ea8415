dyn_library(DynWeights Evaluator.cpp Storage.cpp)
# Its loops run over every weight of a model.
set_source_files_properties(Evaluator.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
