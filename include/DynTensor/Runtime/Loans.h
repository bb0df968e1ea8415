//===- Loans.h ------------------------------------------------------------===//
//
// What version 2 of the library format adds to ABI.h: the host may lend a call
// memory for its outputs, and inputs that have room to grow. A library of
// version 2 also exports all of version 1.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_LOANS_H
#define DYNTENSOR_RUNTIME_LOANS_H

#include "DynTensor/Runtime/ABI.h"

namespace dyntensor {

constexpr int64_t kLoansFormatVersion = 2;

/// A tensor with room is the start of a dense one that has `capacity`, which is
/// more than its own size, on `axis`. A capacity of 0 stands for no room.
struct Room {
  int64_t axis = 0;
  int64_t capacity = 0;
};

/// The memory that a host lends to one call. No function here throws.
struct Loans {
  void *state;
  /// One for each input. Only a value of one tensor has room.
  const Room *inputRooms;
  /// Returns the memory in which an output of `bytes` may be computed, or null.
  void *(*getDestination)(void *state, int64_t output, size_t bytes);
  /// Returns true if the call may fill the room of the input at `data`, from
  /// `length` up to `newLength`.
  bool (*claimRoom)(void *state, const void *data, int64_t length,
                    int64_t newLength);
  /// Returns the most bytes of room that an input is worth, if it has to move
  /// in order to grow to `bytes`.
  size_t (*getSpareBytes)(void *state, int64_t input, size_t bytes);
  /// Offers the next output where it lies: in a block that would pass to the
  /// host, or without one in memory that the call does not own. If this returns
  /// false, `Host::addOutput` gets a dense copy.
  bool (*offerOutput)(void *state, const TensorView *tensor, Room room);
};

/// What a model's library exports, as `kLoanSymbol`.
struct LoanExports {
  int64_t formatVersion;
  /// Like a `StatefulEntryPoint`.
  bool (*run)(const Host *host, const ValueView *inputs, ModelState *state,
              const Loans *loans);
};

constexpr const char *kLoanSymbol = "dyntensor_model_v2";

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_LOANS_H
