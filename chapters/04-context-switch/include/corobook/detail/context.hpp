/// @file
/// The bare switch: leave one stack and carry on with another.
///
/// There is a file for each kind of CPU, and each supplies the same four things. A Context is where
/// a suspended computation will go on. `prepare_context` forges one for a computation that has
/// never run. `switch_context` saves one and goes to another. FloatControl is the floating-point
/// modes, which the bare switch leaves alone.
///
/// Define `COROBOOK_UCONTEXT` (the CMake option of that name does) to use the C library's switch
/// where there is an assembly one.
#pragma once

#if defined(__x86_64__) && !defined(COROBOOK_UCONTEXT)
#include <corobook/detail/context_x86_64.hpp>
#elif defined(__aarch64__) && !defined(COROBOOK_UCONTEXT)
#include <corobook/detail/context_aarch64.hpp>
#else
#include <corobook/detail/context_ucontext.hpp>
#endif
