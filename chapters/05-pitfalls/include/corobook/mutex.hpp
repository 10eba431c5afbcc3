/// @file
/// A lock that suspends the fiber instead of blocking the thread.
///
/// Unlocking hands the mutex straight to the longest waiter, so it is never free while anybody
/// waits and nobody can barge in. The hand-over is the waiter's one claim: a timeout or a
/// cancellation either came before it, and that waiter is passed over, or has lost.
#pragma once

#include <corobook/detail/fiber.hpp>
#include <corobook/timeout.hpp>

#include <atomic>
#include <cstdint>

namespace corobook {

/// Mutual exclusion among fibers, on any workers, first come first served. A fiber may wait, and
/// change worker, while it holds one. It works with `std::lock_guard` and `std::unique_lock`.
///
/// Only fibers may use it: elsewhere every call throws `std::logic_error`. It is not recursive. It
/// must not be a local variable of a coroutine on a shared stack.
class Mutex {
 public:
  /// An unlocked mutex.
  Mutex() = default;
  /// One that reports call `name`, which must outlive it.
  explicit Mutex(const char* name) noexcept { held_.name = name; }
  ~Mutex();

  /// Suspends until the fiber holds the mutex.
  /// @throws Cancelled if the fiber is cancelled. It then does not hold it.
  /// @throws std::logic_error if it holds it already.
  void lock() { static_cast<void>(try_lock_until({})); }
  /// Takes the mutex if it is free, and says whether it did. Does not suspend.
  [[nodiscard]] bool try_lock();
  /// Like lock(), but gives false once `timeout` has passed.
  [[nodiscard]] bool try_lock_for(Timeout timeout) { return try_lock_until(timeout); }
  /// The same as try_lock_for().
  [[nodiscard]] bool try_lock_until(Timeout timeout);
  /// Passes the mutex to the longest waiter, or frees it. Does not suspend.
  /// @throws std::logic_error if the fiber does not hold it.
  void unlock();

  /// The id of the fiber that holds it, or 0. Any thread, but only for reports: it may be stale.
  [[nodiscard]] std::uint64_t owner_id() const noexcept {
    return owner_id_.load(std::memory_order_relaxed);
  }
  /// The name that it was given, or null.
  [[nodiscard]] const char* name() const noexcept { return held_.name; }

 private:
  void add_to_held(detail::Fiber& fiber) noexcept;
  void remove_from_held(detail::Fiber& fiber) noexcept;

  detail::HeldLock held_;  // First, so that reports give one address for the lock and its entry.
  std::atomic<std::uint64_t> owner_id_{0};  // Changed only under lock_.
  detail::SpinLock lock_;
  detail::List<detail::Waiter> waiters_;
};

}  // namespace corobook
