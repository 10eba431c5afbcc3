/// @file
/// The one thing that a loop schedules.
///
/// A task may wait for several things at once: data, a deadline, a cancellation from another
/// thread. It must be woken exactly once. So each wait has one atomic outcome, and whoever changes
/// it from "pending" has *claimed* the task and alone may queue it. The losers do nothing. The task
/// itself, once it runs again, withdraws from whatever else it was waiting for.
///
/// The rejected design has the winner withdraw the task from everything. It would have to lock the
/// other threads' timer wheels and lists to do so.
#pragma once

#include <corobook/detail/life_cycle.hpp>
#include <corobook/detail/list.hpp>
#include <corobook/detail/thrifty_atomic.hpp>
#include <corobook/detail/timing_wheel.hpp>
#include <corobook/priority.hpp>

#include <atomic>
#include <cstdint>

namespace corobook::detail {

class Loop;
struct Task;

/// What a task waits for. Only diagnostics read it.
enum class WaitReason : std::uint8_t {
  none,
  sleep,
  readable,
  writable,
  descriptors,
  join,
  offload,
  mutex,
  condition,
  semaphore,
  channel_send,
  channel_receive,
};

/// How a wait ended, or that it has not.
enum class Outcome : std::uint8_t {
  pending,           ///< Not yet.
  pending_shielded,  ///< Not yet, and a cancellation cannot end it.
  ready,             ///< What it waited for has happened.
  timed_out,         ///< The deadline came first.
  closed,            ///< What it waited on was closed.
  cancelled,         ///< Somebody cancelled the task.
};

/// A task's place in the queue for something. A task has one; a wait on many things needs more.
struct Waiter : Link {
  Task* task = nullptr;  ///< Whom to wake.
  /// @cond
  union {
    std::uint32_t events;    // In a descriptor's queue: the `poll` events that it waits for.
    void* parcel = nullptr;  // In a channel's queue: the value to take or the place to put one.
  };
  /// @endcond
};

/// Something that can be resumed. It has no stack, only a function to call.
///
/// Derive from it to add a frame. Before `resume` returns it must say what comes next, by calling
/// Loop::schedule (it yields) or begin_wait() (it waits), or else change to State::done, after
/// which it may delete itself. The task is its own timer, as it has one deadline at a time.
struct Task : Timer, LifeCycle {
  /// Runs a task until it next suspends.
  using Resume = void (*)(Task&);

  /// A task that the loop resumes by calling `function`.
  explicit Task(Resume function) noexcept : resume(function) { waiter.task = this; }

  /// Starts a wait. Call it before showing the task to any waker.
  void begin_wait(WaitReason reason, Outcome pending = Outcome::pending) noexcept {
    change_to(State::waiting);
    wait_reason = reason;
    // Sequentially consistent, as in claim(): a task stores this and then reads its "cancelled"
    // flag, a canceller stores that flag and then reads this, and one must see the other.
    outcome.store(pending);
  }

  /// Tries to end the wait with `result`. Whoever succeeds must call make_ready(). Any thread.
  [[nodiscard]] bool claim(Outcome result) noexcept {
    Outcome seen = outcome.load();
    while (seen == Outcome::pending ||
           (seen == Outcome::pending_shielded && result != Outcome::cancelled)) {
      if (outcome.compare_exchange_weak(seen, result)) return true;
    }
    return false;
  }

  /// Queues a claimed task on its loop. Any thread. The task may be gone when this returns.
  void make_ready() noexcept;

  /// Claims the task and queues it. Does nothing, and says so, if another waker was first.
  bool wake(Outcome result) noexcept {
    if (!claim(result)) return false;
    make_ready();
    return true;
  }

  Priority priority = Priority::high;              ///< Which ready queue it joins.
  WaitReason wait_reason = WaitReason::none;       ///< What the latest wait was for.
  ThriftyAtomic<Outcome> outcome{Outcome::ready};  ///< How the latest wait ended.
  Task* next_in_queue = nullptr;                   ///< Its link in a ready queue or an inbox.
  Resume resume;                                   ///< What the loop calls.
  Loop* loop = nullptr;                            ///< The loop that runs it.
  Waiter waiter;                                   ///< Its place in the queue that it waits in.
};

}  // namespace corobook::detail
