//===- Model.cpp ----------------------------------------------------------===//
//
// Runs a compiled model, on inputs that fit its signature.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Model.h"

#include "Checks.h"
#include "DynTensor/Runtime/Machine.h"
#include "LendingCall.h"

using namespace dyntensor;

Model::Model(const ModelExports &exports, ModelOptions options,
             StatefulEntryPoint runWithState, const LoanExports *loanExports)
    : exports(exports), runWithState(runWithState), loanExports(loanExports),
      options(options), description(decodeDescription(exports.signature)) {
  if (options.threads < 0 || options.threads > kMaxThreads)
    throw std::invalid_argument("threads must lie between 1 and " +
                                std::to_string(kMaxThreads));
  if (options.memoryLimit < 0)
    throw std::invalid_argument("the memory limit must be positive");
  std::string missing = getMissingCPUFeatures(exports.cpuFeatures);
  if (!missing.empty())
    throw LoadError("the model was compiled for a CPU with " + missing +
                    ", which this machine lacks");
  if (options.threads == 0)
    this->options.threads = getDefaultThreadCount();
  if (options.memoryLimit == 0)
    this->options.memoryLimit = getDefaultMemoryLimit();
}

bool Model::enter(const Host &host, const ValueView *inputs,
                  const Loans *loans) const {
  if (loans && loanExports)
    return loanExports->run(&host, inputs, &state, loans);
  return runWithState ? runWithState(&host, inputs, &state)
                      : exports.run(&host, inputs);
}

std::vector<Output> Model::run(const std::vector<ValueView> &inputs,
                               const RunOptions &runOptions) const {
  checkInputs(description.run.inputs, inputs);
  if (!runOptions.destinations) {
    Call call(memory, options, runOptions);
    return call.finish(enter(call.getHost(), inputs.data()));
  }
  LendingCall call(memory, options, runOptions, description.run, inputs);
  return call.finish(enter(call.getHost(), inputs.data(), &call.getLoans()));
}

std::vector<Output> Model::inferShapes(const std::vector<ValueView> &inputs,
                                       const RunOptions &runOptions) const {
  checkInputs(description.inferShapes.inputs, inputs);
  Call call(memory, options, runOptions);
  Host host = call.getHost();
  return call.finish(exports.inferShapes(&host, inputs.data()));
}
