//===- Library.h ----------------------------------------------------------===//
//
// Opens the file of a compiled model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_LIBRARY_H
#define DYNTENSOR_RUNTIME_LIBRARY_H

#include "DynTensor/Runtime/Loans.h"

#include <memory>
#include <string>
#include <string_view>

namespace dyntensor {

class Library {
public:
  /// Throws `LoadError`. The file may be deleted or replaced once it is open.
  explicit Library(const std::string &path);

  const ModelExports &getExports() const { return *exports; }
  /// Returns null if the library has none.
  StatefulEntryPoint getStatefulEntry() const;
  /// Returns null if the library has format version 1.
  const LoanExports *getLoanExports() const;
  /// Returns the bytes that the file had when it was opened.
  std::string_view getImage() const { return {image.get(), imageBytes}; }

private:
  std::shared_ptr<char> image;
  size_t imageBytes = 0;
  std::shared_ptr<void> handle;
  const ModelExports *exports;
};

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_LIBRARY_H
