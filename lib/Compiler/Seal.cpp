//===- Seal.cpp -----------------------------------------------------------===//
//
// Gives a library the checksum by which loaders notice damage.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Seal.h"

#include "DynTensor/Runtime/dyntensor.h"

static bool writeSeal(FILE *file) {
  Elf64_Ehdr header;
  if (!dyntensor_read_(file, 0, &header, sizeof(header)))
    return false;
  header.e_entry = dyntensor_compute_seal_(file, &header);
  return header.e_entry != 0 && fseek(file, 0, SEEK_SET) == 0 &&
         fwrite(&header, sizeof(header), 1, file) == 1;
}

llvm::Error mlir::dyn::sealLibrary(llvm::StringRef path) {
  // A file that ends too early sets no error of its own.
  errno = EIO;
  FILE *file = fopen(path.str().c_str(), "r+be");
  bool isWritten = file && writeSeal(file);
  if (file && fclose(file) == 0 && isWritten)
    return llvm::Error::success();
  return llvm::createFileError(path, llvm::errnoAsErrorCode());
}
