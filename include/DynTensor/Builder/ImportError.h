//===- ImportError.h ------------------------------------------------------===//
//
// How an importer gives up.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_IMPORTERROR_H
#define DYNTENSOR_BUILDER_IMPORTERROR_H

#include "mlir/IR/Location.h"

#include <stdexcept>

namespace mlir::dyn::frontend {

/// Nearly every step of an op's importer can fail on a malformed model, so
/// failure is an exception, which each front end turns into a diagnostic. It
/// must not be thrown through MLIR's own frames, such as those of a
/// body-builder callback.
class ImportError : public std::runtime_error {
public:
  ImportError(Location loc, const Twine &message)
      : runtime_error(withoutNulls(message.str())), loc(loc) {}

  Location getLoc() const { return loc; }

private:
  /// A name may hold any byte, and `what()` would end at a null.
  static std::string withoutNulls(std::string text) {
    llvm::replace(text, '\0', '?');
    return text;
  }

  Location loc;
};

/// A fault of the model as such. Any other ImportError on a path that is chosen
/// at run time only makes that path fail when it is taken.
class ModelError : public ImportError {
public:
  using ImportError::ImportError;
};

/// Returns the text of a type or anything else that prints.
template <typename T>
std::string toString(const T &value) {
  std::string text;
  llvm::raw_string_ostream(text) << value;
  return text;
}

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_IMPORTERROR_H
