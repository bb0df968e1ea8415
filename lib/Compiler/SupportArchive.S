// Embeds the archive that Linker.cpp links into every model.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

  .section .rodata
  .globl dyntensorSupportBegin, dyntensorSupportEnd
  .hidden dyntensorSupportBegin, dyntensorSupportEnd
dyntensorSupportBegin:
  .incbin DYNTENSOR_SUPPORT_ARCHIVE
dyntensorSupportEnd:

  .section .note.GNU-stack, "", %progbits
