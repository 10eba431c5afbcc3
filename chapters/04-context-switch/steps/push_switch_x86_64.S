// Two switches for x86-64 that keep the callee-saved registers on the stack that they leave.
//
//   void* switch(Context* from, Context* to, void* value)     in rdi, rsi and rdx
//
// A Context is one word, the stack pointer. push_switch.hpp describes what it points at.

.macro SWAP_STACKS
        pushq   %rbp                    // The call has pushed the return address above this.
        pushq   %rbx
        pushq   %r12
        pushq   %r13
        pushq   %r14
        pushq   %r15
        movq    %rsp, (%rdi)            // from->stack_pointer = rsp
        movq    (%rsi), %rsp            // rsp = to->stack_pointer: now this is the other stack.
        popq    %r15
        popq    %r14
        popq    %r13
        popq    %r12
        popq    %rbx
        popq    %rbp
        movq    %rdx, %rax              // The value is the result, if that side called a switch,
        movq    %rdx, %rdi              // and the first argument, if it is only now starting.
.endm

        .text
        .globl  book_switch_ret
        .type   book_switch_ret, @function
        .p2align 6
book_switch_ret:
        SWAP_STACKS
        ret
        .size   book_switch_ret, . - book_switch_ret

        .globl  book_switch_jmp
        .type   book_switch_jmp, @function
        .p2align 6
book_switch_jmp:
        SWAP_STACKS
        popq    %rcx
        jmpq    *%rcx
        .size   book_switch_jmp, . - book_switch_jmp

        .section .note.GNU-stack, "", @progbits         // The stack need not be executable.
