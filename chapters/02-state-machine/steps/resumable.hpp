// Three macros that make a member function resumable. The class needs `int line_ = 0`.
//
// A case label may stand anywhere inside its switch, even in the middle of a loop. SUSPEND plants
// one, numbered by its source line, straight after a return, and the next call jumps to it. That
// jump is all there is: no local is kept. steps/04_macro_breaks.cpp shows what follows from that.
#pragma once

// clang-format off
#define BEGIN_RESUMABLE switch (line_) { case 0:
#define SUSPEND(value)  do { line_ = __LINE__; return value; case __LINE__:; } while (false)
#define END_RESUMABLE   } line_ = -1
// clang-format on
