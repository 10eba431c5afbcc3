// Two switches for AArch64 that keep the callee-saved registers on the stack that they leave.
//
//   void* switch(Context* from, Context* to, void* value)     in x0, x1 and x2
//
// A Context is one word, the stack pointer. push_switch.hpp describes what it points at.

.macro SWAP_STACKS
        sub     sp, sp, #160            // Room for twenty registers of 8 bytes.
        stp     d8, d9, [sp, #0]
        stp     d10, d11, [sp, #16]
        stp     d12, d13, [sp, #32]
        stp     d14, d15, [sp, #48]
        stp     x19, x20, [sp, #64]
        stp     x21, x22, [sp, #80]
        stp     x23, x24, [sp, #96]
        stp     x25, x26, [sp, #112]
        stp     x27, x28, [sp, #128]
        stp     x29, x30, [sp, #144]    // The call has left the return address in x30.
        mov     x3, sp                  // A store cannot name sp as its source.
        str     x3, [x0]                // from->stack_pointer = sp
        ldr     x3, [x1]
        mov     sp, x3                  // sp = to->stack_pointer: now this is the other stack.
        ldp     d8, d9, [sp, #0]
        ldp     d10, d11, [sp, #16]
        ldp     d12, d13, [sp, #32]
        ldp     d14, d15, [sp, #48]
        ldp     x19, x20, [sp, #64]
        ldp     x21, x22, [sp, #80]
        ldp     x23, x24, [sp, #96]
        ldp     x25, x26, [sp, #112]
        ldp     x27, x28, [sp, #128]
        ldp     x29, x30, [sp, #144]
        add     sp, sp, #160
        mov     x0, x2                  // The value. x0 is both the result and the first argument.
.endm

        .text
        .globl  book_switch_ret
        .type   book_switch_ret, %function
        .p2align 6
book_switch_ret:
        SWAP_STACKS
        ret
        .size   book_switch_ret, . - book_switch_ret

        .globl  book_switch_jmp
        .type   book_switch_jmp, %function
        .p2align 6
book_switch_jmp:
        SWAP_STACKS
        br      x30
        .size   book_switch_jmp, . - book_switch_jmp

        .section .note.GNU-stack, "", %progbits         // The stack need not be executable.
