//===- Machine.h ----------------------------------------------------------===//
//
// What this process may use of the machine that it runs on.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_MACHINE_H
#define DYNTENSOR_RUNTIME_MACHINE_H

#include <cstdint>
#include <string>
#include <string_view>

namespace dyntensor {

/// Returns the number of CPUs that this process's affinity and control groups
/// allow. `/proc` and `/sys` are looked for under `root`.
int64_t getDefaultThreadCount(const std::string &root = "");

/// Returns the bytes of memory that the machine and the control groups allow.
int64_t getDefaultMemoryLimit(const std::string &root = "");

/// Returns those features of this CPU that generated code may use, by LLVM's
/// names, as in "+avx2,+fma".
std::string getCPUFeatures();

/// Returns those of `features` that this CPU lacks, as in "fma4, xop".
std::string getMissingCPUFeatures(std::string_view features);

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_MACHINE_H
