// How a fiber gives up its thread and gets it back.
#include <corobook/detail/fiber.hpp>

#include <corobook/cancel.hpp>
#include <corobook/detail/runtime.hpp>
#include <corobook/detail/transfer.hpp>
#include <corobook/this_fiber.hpp>

#include <mutex>

namespace corobook::detail {
namespace {

[[noreturn, gnu::noinline]] void refuse_outside_fiber(const char* operation) {
  throw_misuse(std::string(operation) + " needs a fiber: call it inside run()");
}

Fiber& fiber_of(const Environment* environment, const char* operation) {
  if (environment == nullptr || environment->fiber == nullptr) refuse_outside_fiber(operation);
  return *environment->fiber;
}

// Whether Cancelled must not be thrown now. It would pass through every resumer in the chain, so a
// shield or an unwinding in any of them counts.
[[gnu::always_inline]] inline bool is_protected(const Environment& environment) {
  const ControlBlock* block = environment.current;
  if (block->shielded || environment.thread.exceptions->uncaught > 0) return true;
  while ((block = block->resumer) != nullptr) {
    if (block->shielded || block->hidden.uncaught > 0) return true;
  }
  return false;
}

// Among thousands of fibers, one that is resumed finds its stack and its sentinel in neither the
// cache nor the TLB. Asking for them two switches early hides most of the wait.
[[gnu::always_inline]] inline void prefetch(const Task& task) {
  if (task.resume != Fiber::resume_from_loop) return;
  const ControlBlock& block = *static_cast<const Fiber&>(task).innermost;
  if (!block.in_place) return;
  __builtin_prefetch(block.context.stack_pointer);
  __builtin_prefetch(block.context.stack_pointer + 64);
  __builtin_prefetch(block.sentinel);
  __builtin_prefetch(task.next_in_queue);
}

[[gnu::always_inline]] inline ControlBlock& next_after(Environment& environment, Loop& loop) {
  environment.fiber = static_cast<Fiber*>(loop.take_next(Fiber::resume_from_loop));
  if (const Task* upcoming = loop.second_of_many()) prefetch(*upcoming);
  return environment.fiber != nullptr ? *environment.fiber->innermost : *environment.scheduler;
}

// The next fiber may be this very one, if it yielded and nobody else is ready.
[[gnu::always_inline]] inline void hand_off(Environment& environment, Fiber& fiber) {
  fiber.innermost = environment.current;
  ControlBlock& next = next_after(environment, *fiber.loop);
  if (&next == environment.current) return check_sentinel(next);
  transfer(environment, next);
}

// The two ends of a wait. They are inlined so that a common wait is one call with one frame, which
// is also all that a parked fiber on a shared stack has to keep of the runtime.
[[gnu::always_inline]] inline void start_waiting(const Environment& environment, Fiber& fiber,
                                                 WaitReason reason, const void* object) {
  fiber.waits_on = object;
  fiber.waiting_since = fiber.loop->turn_start();
  fiber.busy_calls = 0;
  fiber.Task::begin_wait(reason,
                         is_protected(environment) ? Outcome::pending_shielded : Outcome::pending);
}

[[gnu::always_inline]] inline Outcome run_others(Environment& environment, Fiber& fiber,
                                                 TimePoint until) {
  if (until != never) fiber.loop->set_deadline(fiber, until);
  if (fiber.cancelled.load()) fiber.wake(Outcome::cancelled);  // One just before the start missed.
  hand_off(environment, fiber);
  fiber.loop->clear_deadline(fiber);
  return fiber.outcome.load(std::memory_order_acquire);
}

}  // namespace

[[gnu::noinline]] Fiber& current_fiber(const char* operation) {
  asm volatile("");  // As in this_thread().
  return fiber_of(thread_environment, operation);
}

ControlBlock& choose_next(Environment& environment) noexcept {
  return next_after(environment, environment.worker->loop);
}

[[gnu::noinline]] void Fiber::resume_from_loop(Task& task) {
  Environment& environment = *thread_environment;
  environment.fiber = &static_cast<Fiber&>(task);
  transfer(environment, *environment.fiber->innermost);
  // Any number of fibers have run by now. The last may have ended, or may want another thread.
  environment.release_ghost();
  if (Fiber* leaving = std::exchange(environment.worker->leaving, nullptr)) {
    leaving->loop->post(*leaving);
  }
}

void Fiber::throw_unless_protected() const {
  if (!is_protected(this_thread())) throw Cancelled{};
}

[[gnu::noinline]] void Fiber::begin_wait(WaitReason reason, const void* object) noexcept {
  start_waiting(*thread_environment, *this, reason, object);
}

[[gnu::noinline]] Outcome Fiber::park(TimePoint until) noexcept {
  return run_others(*thread_environment, *this, until);
}

[[gnu::noinline]] Outcome Fiber::wait_in(List<Waiter>& queue, SpinLock& queue_lock,
                                         WaitReason reason, const void* object, TimePoint until) {
  Environment& environment = *thread_environment;
  start_waiting(environment, *this, reason, object);
  queue.push_back(waiter);
  queue_lock.unlock();
  const Outcome result = run_others(environment, *this, until);
  if (result == Outcome::ready || result == Outcome::closed) return result;
  {
    const std::lock_guard lock(queue_lock);
    if (waiter.linked()) waiter.unlink();
  }
  if (result == Outcome::cancelled) throw Cancelled{};
  return result;
}

void sleep(Timeout timeout) {
  Fiber& fiber = current_fiber("a sleep");
  fiber.throw_if_cancelled();
  fiber.begin_wait(WaitReason::sleep, nullptr);
  if (fiber.park(timeout.deadline()) == Outcome::cancelled) throw Cancelled{};
}

}  // namespace corobook::detail

namespace corobook {

[[gnu::noinline]] void yield() {
  detail::Fiber& fiber = detail::fiber_of(detail::thread_environment, "yield()");
  detail::Environment& environment = *detail::thread_environment;
  fiber.throw_if_cancelled();
  fiber.loop->schedule(fiber);
  detail::hand_off(environment, fiber);
  fiber.throw_if_cancelled();
}

// The other worker must not resume the fiber until it has left this stack. So the fiber only says
// where it wants to go, and the loop that it leaves to does the posting.
[[gnu::noinline]] void move_to(std::size_t worker) {
  detail::Environment& environment = detail::this_thread();
  detail::Fiber& fiber = detail::fiber_of(&environment, "move_to()");
  detail::WorkerState& destination = environment.worker->runtime.worker(worker);
  fiber.throw_if_cancelled();
  if (&destination == environment.worker) return;
  for (const auto* block = environment.current; block != nullptr; block = block->resumer) {
    if (block->stack->shared != nullptr) {
      detail::throw_misuse("move_to() cannot take " + block->label() + " off its shared stack");
    }
  }
  fiber.Enrolment::unlink();
  fiber.loop = &destination.loop;
  fiber.innermost = environment.current;
  environment.worker->leaving = std::exchange(environment.fiber, nullptr);
  detail::transfer(environment, *environment.scheduler);
  destination.enrol(fiber);
  fiber.throw_if_cancelled();
}

}  // namespace corobook
