/// @file
/// A count of permits.
#pragma once

#include <corobook/detail/spin_lock.hpp>
#include <corobook/detail/task.hpp>
#include <corobook/timeout.hpp>

#include <cstddef>

namespace corobook {

/// Like `std::counting_semaphore`, for fibers on any workers, first come first served. A permit
/// that is released goes straight to the longest waiter, and never to one that has given up.
class Semaphore {
 public:
  /// Starts with `permits`.
  /// @throws std::invalid_argument if that is negative.
  explicit Semaphore(std::ptrdiff_t permits = 0);

  /// Suspends until it can take a permit. Only in a fiber.
  /// @throws Cancelled if the fiber is cancelled. It has then taken none.
  void acquire() { static_cast<void>(try_acquire_until({})); }
  /// Takes a permit if there is one, and says whether it did. Does not suspend. Any thread.
  [[nodiscard]] bool try_acquire() noexcept;
  /// Like acquire(), but gives false once `timeout` has passed.
  [[nodiscard]] bool try_acquire_for(Timeout timeout) { return try_acquire_until(timeout); }
  /// The same as try_acquire_for().
  [[nodiscard]] bool try_acquire_until(Timeout timeout) {
    return take_or_wait(timeout.deadline()) == detail::Outcome::ready;
  }
  /// Adds `permits`. Does not suspend. Any thread.
  /// @throws std::invalid_argument if that is negative.
  void release(std::ptrdiff_t permits = 1);

 private:
  detail::Outcome take_or_wait(detail::TimePoint deadline);

  detail::SpinLock lock_;
  std::ptrdiff_t permits_ = 0;  // Zero whenever anybody waits.
  detail::List<detail::Waiter> waiters_;
};

}  // namespace corobook
