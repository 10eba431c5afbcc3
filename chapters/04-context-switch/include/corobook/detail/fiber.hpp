/// @file
/// A fiber: a task that has a stack.
///
/// To the loop it is one more task. But a fiber that suspends does not go back to the loop. It asks
/// the loop for the next task and, if that is a fiber too, transfers straight to it. Only when the
/// turn's budget is spent, or nothing is ready, does control return to the loop's own stack.
///
/// Every wait has the same three steps: begin_wait(), then show the fiber to whoever will wake it,
/// then park(). A waker on another thread may be done before park() has begun. That is safe,
/// because it only posts the fiber to its own loop, which is not looking until the fiber has left.
#pragma once

#include <corobook/detail/clock.hpp>
#include <corobook/detail/control_block.hpp>
#include <corobook/detail/result.hpp>
#include <corobook/detail/spin_lock.hpp>
#include <corobook/detail/task.hpp>

#include <atomic>
#include <exception>
#include <utility>

namespace corobook::detail {

struct Fiber;

/// A fiber's place in its worker's list of all fibers.
struct Enrolment : Link {};

/// A lock as its holder lists it, for the state table.
struct HeldLock {
  const char* name = nullptr;           ///< What the lock is called, if anything.
  HeldLock* next_held = nullptr;        ///< The lock that its holder took before this one.
  std::atomic<Fiber*> holder{nullptr};  ///< Whose list it is in.
};

/// A coroutine that a loop schedules.
struct Fiber : ControlBlock, Task, Enrolment {
  Fiber() noexcept : Task(resume_from_loop) {}

  /// The Task::resume of every fiber.
  static void resume_from_loop(Task& task);

  /// Throws Cancelled if the fiber has been cancelled and is not protected. On the fiber itself.
  void throw_if_cancelled() const {
    if (cancelled.load(std::memory_order_relaxed)) [[unlikely]] {
      throw_unless_protected();
    }
  }
  /// Marks the fiber as cancelled, and ends its wait unless that is protected. Any thread.
  void cancel() noexcept {
    cancelled.store(true);
    wake(Outcome::cancelled);
  }

  /// The first step of a wait. `object` is the thing waited on, for diagnostics.
  void begin_wait(WaitReason reason, const void* object) noexcept;
  /// The last step. Runs others until the fiber is woken or `until` has come, and says which.
  Outcome park(TimePoint until = never) noexcept;
  /// Waits in `queue`. The caller holds `queue_lock`, which this gives up. A waker must take the
  /// fiber out of the queue under that lock, and may then destroy both.
  /// @throws Cancelled if that is what ends the wait.
  Outcome wait_in(List<Waiter>& queue, SpinLock& queue_lock, WaitReason reason, const void* object,
                  TimePoint until);

  /// Waits until this fiber has ended, and says whether it has. From another fiber.
  bool await_end(TimePoint until);
  /// Whether it has ended. Any thread.
  [[nodiscard]] bool has_ended() noexcept;
  /// Gives the fiber up. It is deleted when it ends, which may be now.
  void detach() noexcept;
  /// Cancels the fiber, waits for its end and deletes it.
  void cancel_and_delete() noexcept;
  /// Ends a waiting fiber without resuming it. Its memory is never freed.
  void abandon(std::exception_ptr reason) noexcept;

  ControlBlock* innermost = this;      ///< While suspended: the end of its chain of resumed blocks.
  std::atomic<bool> cancelled{false};  ///< Never goes back to false.
  std::uint8_t busy_calls = 0;         ///< Socket calls since it last waited.
  SpinLock end_lock;                   ///< Guards #fate and #joiner.
  /// Who will delete the fiber.
  enum class Fate : std::uint8_t {
    owned,                         ///< Its handle, after the end.
    detached,                      ///< Itself.
    ended,                         ///< Its handle, at any time.
    abandoned,                     ///< Nobody.
  } fate = Fate::owned;            ///< See Fate.
  unsigned spawn_line = 0;         ///< Where it was spawned.
  const char* spawn_file = "";     ///< Where it was spawned.
  Task* joiner = nullptr;          ///< Who waits for its end.
  std::exception_ptr failure;      ///< The exception that ended it.
  const void* waits_on = nullptr;  ///< The object of the latest wait.
  TimePoint waiting_since;         ///< The start of the turn in which that began.
  HeldLock* held = nullptr;        ///< The locks that it holds, newest first.

 private:
  virtual void body() = 0;
  virtual void discard_result() noexcept = 0;
  ControlBlock& live() noexcept final;
  ControlBlock& end() noexcept;
  void discard_outcome() noexcept;
  void disown_locks() noexcept;
  void throw_unless_protected() const;
};

/// The fiber that is running.
/// @throws std::logic_error, which says that `operation` needs one, if there is none.
Fiber& current_fiber(const char* operation);

/// The block to run after the running fiber: the next fiber's if the loop allows, or the loop's.
ControlBlock& choose_next(Environment& environment) noexcept;

/// A fiber with room for a `T`.
template <class T>
struct FiberReturning : Fiber {
  /// Gives what the function returned, or throws what it threw. Once, after the end.
  T take_result() {
    if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
    return result.take();
  }

  [[no_unique_address]] Result<T> result;  ///< What the function returned.

 private:
  void discard_result() noexcept final { result.discard(); }
};

/// A fiber, its function and its result, in one allocation.
template <class Function>
class FiberCalling final : public FiberReturning<ResultOf<Function>> {
 public:
  /// Keeps `function`.
  explicit FiberCalling(Function function) : function_(std::move(function)) {}

 private:
  void body() override { this->result.fill(function_); }

  CallOnce<Function> function_;
};

}  // namespace corobook::detail
