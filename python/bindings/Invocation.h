//===- Invocation.h -------------------------------------------------------===//
//
// One call from Python, of a model or of a stream.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_PYTHON_BINDINGS_INVOCATION_H
#define DYNTENSOR_PYTHON_BINDINGS_INVOCATION_H

#include "Arrays.h"
#include "HostFunctions.h"

namespace dyntensor {

/// All of a call but its inputs.
class Invocation {
public:
  /// `poll`, unless None, is called now and then, and may raise. `out` is None,
  /// or the `arrays` of a `dyntensor.arguments.Destinations`.
  Invocation(const std::vector<Port> &outputs, std::optional<double> timeout,
             nb::handle dispatcher, nb::handle poll, nb::handle out)
      : options{timeout, [poll] { checkInterrupt(poll); },
                wrapDispatcher(dispatcher)},
        outputs(outputs) {
    if (!out.is_none())
      addDestinations(nb::cast<nb::dict>(out));
  }
  Invocation(const Invocation &) = delete;
  Invocation &operator=(const Invocation &) = delete;

  /// Returns the outputs by name, but for those that `isSkipped`.
  nb::dict name(std::vector<Output> &results,
                const std::vector<bool> &isSkipped = {}) const {
    nb::dict named;
    for (size_t index = 0; index < outputs.size(); ++index)
      if (isSkipped.empty() || !isSkipped[index])
        named[outputs[index].name] = toPython(index, results[index]);
    return named;
  }

  RunOptions options;

private:
  static void checkInterrupt(nb::handle poll) {
    WithGIL locked;
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
    if (!poll.is_none())
      callPython(poll);
  }

  void addDestinations(const nb::dict &out) {
    owners.resize(outputs.size());
    for (auto [position, pair] : out) {
      auto output = nb::cast<size_t>(position);
      arrays.addDestination(outputs.at(output), nb::object(pair[0]));
      owners[output] = pair[1];
      destinations.push_back({output, {}});
    }
    const ValueView *value = arrays.finish().data();
    for (Destination &destination : destinations)
      destination.tensor = *value++->tensors;
    options.destinations = &destinations;
  }

  nb::object toPython(size_t index, Output &result) const {
    if (result && !owners.empty() && owners[index].is_valid())
      return owners[index];
    return outputs[index].toPython(result);
  }

  const std::vector<Port> &outputs;
  /// The caller's object for each output that has a destination.
  std::vector<nb::object> owners;
  Arguments arrays{0};
  std::vector<Destination> destinations;
};

} // namespace dyntensor

#endif // DYNTENSOR_PYTHON_BINDINGS_INVOCATION_H
