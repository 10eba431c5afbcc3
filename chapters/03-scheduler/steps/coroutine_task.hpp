// A C++20 coroutine as a task. The promise is the task, so both live in the compiler's frame.
#pragma once

#include "stackless_task.hpp"

#include <coroutine>
#include <exception>

namespace book {

// The return type of a coroutine that runs on a loop. It frees itself when it ends.
struct [[nodiscard]] CoroutineTask {
  struct promise_type final : StacklessTask {
    CoroutineTask get_return_object() { return {*this}; }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() { finish(); }
    static void unhandled_exception() { std::terminate(); }

    void step() override {
      const auto handle = std::coroutine_handle<promise_type>::from_promise(*this);
      handle.resume();
      if (handle.done()) handle.destroy();
    }
  };

  Task& task;  // Hand it to Loop::schedule.
};

// Suspends, lets `arrange` say when to go on, and gives how the wait ended.
template <class Arrange>
class Suspension : public std::suspend_always {
 public:
  explicit Suspension(Arrange arrange) : arrange_(arrange) {}

  void await_suspend(std::coroutine_handle<CoroutineTask::promise_type> handle) {
    task_ = &handle.promise();
    arrange_(*task_);
  }
  Outcome await_resume() const { return task_->outcome; }  // NOLINT(modernize-use-nodiscard)

 private:
  Arrange arrange_;
  StacklessTask* task_ = nullptr;
};

inline auto pause_for(Duration delay) {
  return Suspension(
      [delay](StacklessTask& task) { task.sleep_until(task.loop->clock().now() + delay); });
}

inline auto readable(const WatchedDescriptor& descriptor) {
  return Suspension(
      [&descriptor](StacklessTask& task) { task.wait_for(descriptor, Direction::read); });
}

}  // namespace book
