//===- Stream.h -----------------------------------------------------------===//
//
// Runs a model step by step, with outputs that become inputs of the next step.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_STREAM_H
#define DYNTENSOR_RUNTIME_STREAM_H

#include "DynTensor/Runtime/Model.h"

#include <thread>

namespace dyntensor {

/// An output that is the next step's input, by their positions.
struct Carry {
  size_t output;
  size_t input;
};

/// Throws a `RunError` that names both ends of a carry that can never fit.
void checkCarries(const Signature &signature,
                  const std::vector<Carry> &carries);

struct StreamState;

/// The values that it carries count towards the memory limit of each step. Many
/// threads may call its functions, and then take turns.
class Stream {
  /// A thread's exclusive use of a stream.
  class Turn {
  public:
    /// Throws `RunError` if a callback of a step asks for it again.
    explicit Turn(const Stream &stream);
    Turn(const Turn &) = delete;
    Turn &operator=(const Turn &) = delete;
    ~Turn();

  private:
    const Stream &stream;
  };

public:
  /// One run of the model, which changes the stream only if it is committed.
  /// The thread has the stream to itself for as long as this lives.
  class Step {
  public:
    /// Takes the inputs that are not carried, in the order of the signature.
    /// Throws like `Model::run`.
    Step(Stream &stream, const std::vector<ValueView> &inputs,
         const RunOptions &options = {});

    /// In the order of the signature. Those that are carried are absent.
    std::vector<Output> &getOutputs() { return outputs; }
    void commit() noexcept;

  private:
    Stream &stream;
    Turn turn;
    std::shared_ptr<const StreamState> next;
    std::vector<Output> outputs;
  };

  /// Copies the initial `values`, one for each carry. `model` must outlive
  /// the stream and its forks. Throws `RunError` if these do not fit.
  Stream(const Model &model, std::vector<Carry> pairs,
         const std::vector<ValueView> &values);
  /// Forks a stream. The two share their past until one of them writes.
  Stream(const Stream &other);
  Stream &operator=(const Stream &) = delete;

  /// Goes back to the initial values.
  void reset();
  /// Returns a copy of the value of each carry.
  std::vector<Output> copyState() const;

private:
  std::shared_ptr<const StreamState> getState() const;

  const Model &model;
  std::vector<Carry> carries;
  std::shared_ptr<const StreamState> initial;
  std::shared_ptr<const StreamState> state;
  mutable std::mutex mutex;
  mutable std::atomic<std::thread::id> user{std::thread::id()};
};

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_STREAM_H
