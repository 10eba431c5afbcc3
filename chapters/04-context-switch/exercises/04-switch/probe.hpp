// Calls a function with known values in all the registers that the ABI makes it keep.
// With it is the least that starts a coroutine, so that the checker needs no library.
#pragma once

#include <array>
#include <cstdint>

// Loads the registers from `values`, calls `function(argument)`, and stores them back there.
extern "C" void call_with_registers(void* argument, void (*function)(void*), std::uint64_t* values);

#ifdef __x86_64__

inline constexpr std::array callee_saved{"rbx", "rbp", "r12", "r13", "r14", "r15"};

asm(R"(
        .text
call_with_registers:
        .set    at, 0
        .irp    register, rbx, rbp, r12, r13, r14, r15
        push    %\register
        mov     at(%rdx), %\register
        .set    at, at + 8
        .endr
        push    %rdx
        call    *%rsi
        pop     %rdx
        .irp    register, r15, r14, r13, r12, rbp, rbx
        .set    at, at - 8
        mov     %\register, at(%rdx)
        pop     %\register
        .endr
        ret

        .globl  corobook_start
corobook_start:
        call    *%rbx
)");

#else

inline constexpr std::array callee_saved{"x19", "x20", "x21", "x22", "x23", "x24", "x25",
                                         "x26", "x27", "x28", "x29", "d8",  "d9",  "d10",
                                         "d11", "d12", "d13", "d14", "d15"};

asm(R"(
        .text
        .p2align 2
call_with_registers:
        .irp    register, x19,x20,x21,x22,x23,x24,x25,x26,x27,x28,x29,d8,d9,d10,d11,d12,d13,d14,d15
        str     \register, [sp, #-16]!
        ldr     \register, [x2], #8
        .endr
        stp     x2, x30, [sp, #-16]!
        blr     x1
        ldp     x2, x30, [sp], #16
        .irp    register, d15,d14,d13,d12,d11,d10,d9,d8,x29,x28,x27,x26,x25,x24,x23,x22,x21,x20,x19
        str     \register, [x2, #-8]!
        ldr     \register, [sp], #16
        .endr
        ret

        .globl  corobook_start
corobook_start:
        blr     x19
)");

#endif
