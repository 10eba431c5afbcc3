// How a fiber ends, and who deletes it.
//
// | Fate      | The fiber ends              | Its handle lets go          |
// |-----------|-----------------------------|-----------------------------|
// | owned     | ended; the joiner is woken  | detached, or waits          |
// | detached  | it deletes itself           |                             |
// | ended     |                             | the handle deletes it       |
#include <corobook/detail/fiber.hpp>

#include <corobook/cancel.hpp>
#include <corobook/detail/environment.hpp>
#include <corobook/detail/runtime.hpp>
#include <corobook/detail/wake_list.hpp>

#include <mutex>
#include <thread>

namespace corobook::detail {

namespace {

// Inlined, these would enlarge the frame of live(), of which every shared stack keeps a copy.
[[gnu::noinline]] void enrol_here(Fiber& fiber) { this_thread().worker->enrol(fiber); }
[[gnu::noinline]] void keep_exception(std::exception_ptr& place) {
  place = std::current_exception();
}

}  // namespace

ControlBlock& Fiber::live() noexcept {
  if (!Enrolment::linked()) enrol_here(*this);  // It came from another worker.
  try {
    body();
  } catch (...) {
    keep_exception(failure);  // It cannot unwind past the bottom of this stack.
  }
  return end();
}

// The user's destructors may wait, so they all run before the fiber stops being one.
[[gnu::noinline]] ControlBlock& Fiber::end() noexcept {
  destroy_locals();
  end_lock.lock();
  const bool deletes_itself = fate == Fate::detached;
  if (deletes_itself) {
    end_lock.unlock();  // Nobody else knows of the fiber now.
    discard_outcome();
    destroy_locals();
  }

  Environment& environment = this_thread();
  if (environment.fiber != this) fatal("a fiber ended in a forked child: call _exit() or exec");
  disown_locks();
  Enrolment::unlink();
  change_to(State::done);
  environment.worker->runtime.note_end(*this);
  environment.become_ghost();
  if (deletes_itself) {
    delete this;
  } else {
    WakeList woken;
    fate = Fate::ended;
    if (joiner != nullptr) woken.add(*joiner, Outcome::ready);
    end_lock.unlock();  // Another thread may delete the fiber from here on.
  }
  return choose_next(environment);
}

void Fiber::discard_outcome() noexcept {
  if (failure) report_failure(*this);
  failure = nullptr;
  discard_result();
}

// They stay locked. They only lose the pointer to a fiber that is about to be freed.
void Fiber::disown_locks() noexcept {
  while (held != nullptr) std::exchange(held, held->next_held)->holder.store(nullptr);
}

bool Fiber::has_ended() noexcept {
  const std::lock_guard lock(end_lock);
  return fate >= Fate::ended;
}

bool Fiber::await_end(TimePoint until) {
  Fiber* waiting = this_thread().fiber;
  if (waiting == nullptr && has_ended()) return true;  // A handle may outlive its run().
  if (waiting == nullptr) waiting = &current_fiber("joining a fiber that has not ended");
  if (waiting == this) throw_misuse("fiber " + label() + " cannot join itself");
  waiting->throw_if_cancelled();
  std::unique_lock lock(end_lock);
  if (fate >= Fate::ended) return true;
  if (joiner != nullptr) throw_misuse("another fiber is joining this one already");
  waiting->begin_wait(WaitReason::join, this);
  joiner = waiting;
  lock.unlock();
  const Outcome result = waiting->park(until);
  if (result == Outcome::ready) return true;
  lock.lock();
  joiner = nullptr;
  if (result == Outcome::cancelled) throw Cancelled{};
  return fate >= Fate::ended;
}

void Fiber::detach() noexcept {
  {
    const std::lock_guard lock(end_lock);
    if (fate == Fate::owned) fate = Fate::detached;
    if (fate != Fate::ended) return;
  }
  discard_outcome();
  delete this;
}

void Fiber::cancel_and_delete() noexcept {
  cancel();
  const Fiber* dropper = this_thread().fiber;
  if (dropper == nullptr) {
    // A plain thread cannot be woken by a fiber. This is rare enough to look again and again.
    while (!has_ended()) std::this_thread::sleep_for(std::chrono::microseconds(200));
  } else if (dropper != this) {
    const CancelShield shield;
    await_end(never);
  }
  detach();
}

void Fiber::abandon(std::exception_ptr reason) noexcept {
  static_cast<void>(claim(Outcome::closed));  // Now nothing can queue it on a loop that has gone.
  disown_locks();
  const std::lock_guard lock(end_lock);
  failure = std::move(reason);
  fate = Fate::abandoned;
}

}  // namespace corobook::detail
