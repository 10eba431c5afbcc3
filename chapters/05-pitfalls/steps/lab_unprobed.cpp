// Compiled with -fno-stack-clash-protection, as a library that knows nothing of fibers may be.
#include "large_frame.hpp"

void book::format_message_unprobed(int length) { format_message(length); }
