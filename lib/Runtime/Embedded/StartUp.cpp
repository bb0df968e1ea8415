//===- StartUp.cpp --------------------------------------------------------===//
//
// Stands in for the C compiler's start files, which a user need not have.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
void __cxa_finalize(void *library);
int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(),
                      void *library);

/// Its address tells the C library whose destructors and handlers are whose.
void *__dso_handle = nullptr;

int pthread_atfork(void (*prepare)(), void (*parent)(), void (*child)()) {
  return __register_atfork(prepare, parent, child,
                           static_cast<void *>(&__dso_handle));
}

[[gnu::destructor]] static void finalize() {
  __cxa_finalize(static_cast<void *>(&__dso_handle));
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
