#include <corobook/this_fiber.hpp>

#include <corobook/cancel.hpp>
#include <corobook/detail/environment.hpp>
#include <corobook/detail/runtime.hpp>

#include <utility>

namespace corobook {

std::chrono::steady_clock::time_point now() noexcept {
  const detail::Loop* loop = detail::Loop::current();
  return loop != nullptr ? loop->clock().now() : std::chrono::steady_clock::now();
}

std::size_t current_worker() { return detail::current_worker_state("current_worker()").index; }

std::size_t worker_count() { return detail::current_worker_state("worker_count()").runtime.size(); }

CancelShield::CancelShield()
    : block_(*detail::this_thread().current), was_shielded_(std::exchange(block_.shielded, true)) {}

CancelShield::~CancelShield() { block_.shielded = was_shielded_; }

bool cancel_requested() noexcept {
  const detail::Environment* environment = detail::existing_environment();
  return environment != nullptr && environment->fiber != nullptr &&
         environment->fiber->cancelled.load(std::memory_order_relaxed);
}

}  // namespace corobook
