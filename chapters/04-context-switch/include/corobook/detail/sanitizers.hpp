/// @file
/// Telling AddressSanitizer, ThreadSanitizer and Valgrind about stacks and switches.
///
/// Each of them keeps a model of the running stack, and a switch that it is not told of turns into
/// false reports. The sanitizers' functions are declared weak, so they are null in a program that
/// has no sanitizer. One build of the library therefore serves programs with and without them.
#pragma once

#include <corobook/detail/stack.hpp>

#include <cstddef>

/// @cond
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
/// @endcond

namespace corobook::detail {

/// What the sanitizers know one coroutine by.
struct SanitizerState {
  const void* stack_low = nullptr;  ///< Its stack, for AddressSanitizer.
  std::size_t stack_size = 0;       ///< The size of that stack.
  void* fake_stack = nullptr;       ///< Where AddressSanitizer keeps its locals, if it moves them.
  void* thread = nullptr;           ///< The thread that ThreadSanitizer takes it for.
};

/// Whether the program runs under AddressSanitizer or ThreadSanitizer.
bool under_sanitizer() noexcept;
/// Whether the program runs under Valgrind. False if the library was built without its headers.
bool under_valgrind() noexcept;

/// Describes the calling thread's own stack.
SanitizerState describe_thread() noexcept;
/// Describes a new coroutine that will run on `stack`.
SanitizerState describe_coroutine(const Stack& stack) noexcept;
/// Frees what the sanitizers keep for a coroutine that will never run again.
void forget_coroutine(SanitizerState& state) noexcept;

/// Call this before a switch.
void announce_departure(SanitizerState& from, const SanitizerState& to) noexcept;
/// Call this next, in the very function that switches: ThreadSanitizer pairs each function's entry
/// with its exit, and would see a helper entered on one coroutine and left on another.
[[gnu::always_inline]] inline void announce_thread(const SanitizerState& to) noexcept {
  if (__tsan_switch_to_fiber != nullptr) __tsan_switch_to_fiber(to.thread, 0);
}
/// Call this after a switch, on the new stack.
void announce_arrival(const SanitizerState& here) noexcept;

/// Makes AddressSanitizer forget the frames on `stack`, and the forbidden bytes between them.
void forget_frames(const Stack& stack) noexcept;
/// Tells Valgrind that frames are about to be written from `lowest` to the top of `stack`.
void expect_frames(const Stack& stack, const std::byte* lowest) noexcept;
/// Tells Valgrind that `stack` is one, and gives the number for deregister_stack().
unsigned register_stack(const Stack& stack) noexcept;
/// Tells Valgrind that a stack is gone.
void deregister_stack(unsigned id) noexcept;

}  // namespace corobook::detail
