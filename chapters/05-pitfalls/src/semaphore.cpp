#include <corobook/semaphore.hpp>

#include <corobook/detail/fiber.hpp>
#include <corobook/detail/wake_list.hpp>

#include <mutex>
#include <stdexcept>

namespace corobook {

Semaphore::Semaphore(std::ptrdiff_t permits) { release(permits); }

bool Semaphore::try_acquire() noexcept {
  const std::lock_guard lock(lock_);
  if (permits_ == 0) return false;
  --permits_;
  return true;
}

bool Semaphore::try_acquire_until(Timeout timeout) {
  const detail::TimePoint deadline = timeout.deadline();
  detail::Fiber& fiber = detail::current_fiber("Semaphore::acquire()");
  fiber.throw_if_cancelled();
  lock_.lock();
  if (permits_ == 0) {
    return fiber.wait_in(waiters_, lock_, detail::WaitReason::semaphore, this, deadline) ==
           detail::Outcome::ready;
  }
  --permits_;
  lock_.unlock();
  return true;
}

void Semaphore::release(std::ptrdiff_t permits) {
  if (permits < 0) throw std::invalid_argument("corobook: a negative number of permits");
  detail::WakeList woken;
  const std::lock_guard lock(lock_);
  while (permits > 0 && woken.add_first(waiters_, detail::Outcome::ready) != nullptr) --permits;
  permits_ += permits;
}

}  // namespace corobook
