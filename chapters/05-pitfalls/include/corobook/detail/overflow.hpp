/// @file
/// Saying which coroutine overflowed its stack, and where.
///
/// A touch of the guard raises `SIGSEGV`. The handler cannot run on the stack that has just run
/// out, so every thread with coroutines gets a small second stack for signals. The handler may not
/// allocate or lock either: the overflow may have happened inside `malloc`.
#pragma once

#include <corobook/detail/control_block.hpp>

#include <memory>

namespace corobook::detail {

/// Installs the handler for `SIGSEGV`, the first time and whenever the signal has been put back to
/// its default. A fault that is no overflow goes on to the handler that was there before.
void install_overflow_handler();

/// Gives the calling thread a stack for signals, unless it has one. It lasts as long as the result.
/// @throws std::system_error if there is no memory for it.
std::shared_ptr<void> install_signal_stack();

/// Prints the report for a stack whose sentinel is not intact.
void report_overwritten_sentinel(const ControlBlock& block) noexcept;

}  // namespace corobook::detail
