//===- Interpreter.h ------------------------------------------------------===//
//
// Leaves and enters the interpreter on threads that may outlive it.
//
// Before Python 3.14, a daemon thread that wants the GIL after the interpreter
// has begun to exit is ended by pthread_exit. That unwinds the stack, which C++
// frames answer by aborting the process. So such a thread is put to sleep for
// good instead, as later versions of Python do themselves.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_PYTHON_BINDINGS_INTERPRETER_H
#define DYNTENSOR_PYTHON_BINDINGS_INTERPRETER_H

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace dyntensor {
namespace detail {

/// Runs `action`, which throws nothing, and sleeps if Python ends the thread.
template <typename Action>
void sleepIfEnded(Action action) {
  struct Guard {
    ~Guard() {
      while (!hasReturned)
        pause();
    }
    bool hasReturned = false;
  } guard;
  action();
  guard.hasReturned = true;
}

/// PyGILState_Ensure would look this up in an interpreter that may be gone.
inline thread_local PyThreadState *threadState = nullptr;

inline void releaseGIL() { threadState = PyEval_SaveThread(); }

inline void acquireGIL() {
  sleepIfEnded([] { PyEval_RestoreThread(threadState); });
}

template <void (*Enter)(), void (*Leave)()>
struct Scope {
  Scope() { Enter(); }
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope() { Leave(); }
};

} // namespace detail

using WithoutGIL = detail::Scope<detail::releaseGIL, detail::acquireGIL>;
/// Only within a `WithoutGIL` of the same thread.
using WithGIL = detail::Scope<detail::acquireGIL, detail::releaseGIL>;

/// Calls Python code, which may give up the GIL at any point.
template <typename... Arguments>
nanobind::object callPython(nanobind::handle function,
                            const Arguments &...arguments) {
  PyObject *result = nullptr;
  detail::sleepIfEnded([&] {
    result = PyObject_CallFunctionObjArgs(function.ptr(), arguments.ptr()...,
                                          nullptr);
  });
  if (!result)
    throw nanobind::python_error();
  return nanobind::steal(result);
}

} // namespace dyntensor

#endif // DYNTENSOR_PYTHON_BINDINGS_INTERPRETER_H
