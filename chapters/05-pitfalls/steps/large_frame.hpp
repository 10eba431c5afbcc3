// One function, which lab_overflow.cpp compiles with stack probes and lab_unprobed.cpp without.
#pragma once

// For frames that must be laid out as in an ordinary build. A sanitizer pads them or moves them.
#define BOOK_PLAIN_FRAME __attribute__((noinline, no_sanitize("address", "thread", "undefined")))

namespace book {

// Makes room for the longest message there could be, and is given a short one.
BOOK_PLAIN_FRAME static void format_message(int length) {
  volatile char message[1 << 20];
  for (int index = 0; index < length; ++index) message[index] = 'x';
  asm volatile("" : : "r"(message));  // Keeps the compiler from shrinking the array.
}

void format_message_unprobed(int length);

}  // namespace book
