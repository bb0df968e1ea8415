//===- Library.cpp --------------------------------------------------------===//
//
// Opens the file of a compiled model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Library.h"

#include "DynTensor/Runtime/Model.h"
#include "DynTensor/Runtime/dyntensor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace dyntensor;

// Stored libraries depend on these layouts, so a change needs a new version and
// a way to run the old one.
static_assert(kFormatVersion == 1 && sizeof(ModelExports) == 40 &&
              sizeof(Host) == 80 && sizeof(HostCall) == 48 &&
              sizeof(HostValue) == 56 && sizeof(ValueView) == 16 &&
              sizeof(TensorView) == 48 && sizeof(ProfileEvent) == 40 &&
              sizeof(ModelState) == 4);
static_assert(kLoansFormatVersion == 2 && sizeof(LoanExports) == 16 &&
              sizeof(Loans) == 48 && sizeof(Room) == 16);

Library::Library(const std::string &path) {
  DynTensorError error;
  void *opened = dyntensor_load_library_(path.c_str(), &error);
  if (!opened)
    throw LoadError(error.text);
  handle.reset(opened, dlclose);
  exports = static_cast<const ModelExports *>(dlsym(opened, kModelSymbol));

  // A mapping keeps the file's bytes at no cost in memory or descriptors.
  void *address = MAP_FAILED;
  if (int file = open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
    imageBytes = lseek(file, 0, SEEK_END);
    address = mmap(nullptr, imageBytes, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
  }
  if (address == MAP_FAILED)
    throw LoadError("cannot map " + path + " into memory");
  image.reset(static_cast<char *>(address),
              [bytes = imageBytes](char *begin) { munmap(begin, bytes); });
}

StatefulEntryPoint Library::getStatefulEntry() const {
  return reinterpret_cast<StatefulEntryPoint>(
      dlsym(handle.get(), kStatefulEntrySymbol));
}

const LoanExports *Library::getLoanExports() const {
  return static_cast<const LoanExports *>(dlsym(handle.get(), kLoanSymbol));
}
