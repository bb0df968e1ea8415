// Embeds the archives that Linker.cpp links into models.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

  .section .rodata
  .globl dyntensorSupportBegin, dyntensorSupportEnd
  .hidden dyntensorSupportBegin, dyntensorSupportEnd
dyntensorSupportBegin:
  .incbin DYNTENSOR_SUPPORT_ARCHIVE
dyntensorSupportEnd:

  .globl dyntensorForeignBegin, dyntensorForeignEnd
  .hidden dyntensorForeignBegin, dyntensorForeignEnd
dyntensorForeignBegin:
#ifdef DYNTENSOR_FOREIGN_ARCHIVE
  .incbin DYNTENSOR_FOREIGN_ARCHIVE
#endif
dyntensorForeignEnd:

  .section .note.GNU-stack, "", %progbits
