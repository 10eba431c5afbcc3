/// @file
/// A whole switch from one coroutine to another. Everything else is built on this.
///
/// It is symmetric: it knows nothing of resumers, fibers or loops. The common case, a coroutine
/// that has run before and whose frames are where it left them, makes no call. All else is behind
/// one branch: a first run, a shared stack with another occupant, an observer, a sanitizer.
///
/// Use transfer() only in a function that is never inlined. Its callers then treat it as any other
/// call, whatever registers their own compiler flags gave them. And since transfer() may call, that
/// function keeps nothing below its stack pointer, where a shared stack's copy would miss it.
#pragma once

#include <corobook/detail/environment.hpp>

namespace corobook::detail {

/// Does the uncommon work before a switch to `to`. Gives the block to switch to, which is a relay
/// if `to` needs the very stack that is running.
ControlBlock& prepare_transfer(Environment& environment, ControlBlock& to) noexcept;

/// Has the allocator report the overflow of `block`, and aborts.
[[noreturn]] void stop_at_damage(const ControlBlock& block) noexcept;

/// Aborts if the stack of `block` has overflowed past its sentinel.
[[gnu::always_inline]] inline void check_sentinel(const ControlBlock& block) noexcept {
  if (*block.sentinel != sentinel_pattern) [[unlikely]] {
    stop_at_damage(block);
  }
}

/// Completes a switch, on the new stack. `value` is what the switch handed over.
[[gnu::always_inline]] inline Environment& arrive(void* value) noexcept {
  auto& environment = *static_cast<Environment*>(value);
  if (environment.sanitized) [[unlikely]] {
    announce_arrival(environment.current->extras->sanitizer);
  }
  return environment;
}

/// Suspends the running coroutine and resumes `to`. Returns when something transfers back, with the
/// environment of the thread on which that happened. The `last` switch of a coroutine saves less.
[[gnu::always_inline]] inline Environment& transfer(Environment& environment, ControlBlock& to,
                                                    bool last = false) noexcept {
  ControlBlock& from = *environment.current;
  ControlBlock* next = &to;
  check_sentinel(from);  // Before anybody is resumed whose frames it may have run over.
  if (!to.in_place || environment.watched) [[unlikely]] {
    next = &prepare_transfer(environment, to);
    if (environment.sanitized) announce_thread(next->extras->sanitizer);
  }
  if (last) {
    next->hidden.install(environment.thread);
  } else {
    from.hidden.exchange(environment.thread, next->hidden);
  }
  environment.current = next;
  return arrive(switch_context(from.context, next->context, &environment));
}

}  // namespace corobook::detail
