/// @file
/// The switch for any other CPU, on the C library's `swapcontext`.
///
/// It works everywhere and is slow, because it also swaps the signal mask, with a system call.
#pragma once

#include <ucontext.h>

#include <cstddef>

namespace corobook::detail {

/// The name of the switch that this build uses.
inline constexpr const char* context_backend = "ucontext";

/// Where a suspended computation will go on. It points into itself, so it must not be moved.
struct Context {
  std::byte* stack_pointer = nullptr;  ///< At or a little below the lowest byte in use.
  void* value = nullptr;               ///< What the latest switch to it handed over.
  void (*entry)(void*) = nullptr;      ///< The function to start.
  ucontext_t registers{};              ///< What the C library keeps.
};

/// Makes the first switch to `context` call `entry`, with that switch's value, on the stack from
/// `low` to `top`. `entry` must never return.
void prepare_context(Context& context, std::byte* low, std::byte* top,
                     void (*entry)(void*)) noexcept;

/// An address a little below its caller's frame. The registers' names differ from CPU to CPU, so
/// this is the portable way to learn how much of a stack is in use.
std::byte* below_caller() noexcept;

/// Suspends into `from` and resumes `to`, handing it `value`. Returns when somebody switches back,
/// with the value that they handed over.
[[gnu::always_inline]] inline void* switch_context(Context& from, Context& to,
                                                   void* value) noexcept {
  from.stack_pointer = below_caller();
  to.value = value;
  ::swapcontext(&from.registers, &to.registers);
  return from.value;
}

/// Nothing, since `swapcontext` keeps the floating-point settings itself.
class FloatControl {
 public:
  /// Does nothing.
  void save() noexcept {}
  /// Does nothing.
  void load() const noexcept {}
  /// Does nothing.
  void restore(const FloatControl& /*present*/) const noexcept {}
};

}  // namespace corobook::detail
