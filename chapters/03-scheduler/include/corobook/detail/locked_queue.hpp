/// @file
/// The obvious way to share a queue between threads.
#pragma once

#include <corobook/detail/task_queue.hpp>

#include <atomic>
#include <mutex>

namespace corobook::detail {

/// An unbounded queue behind a mutex. Any thread may call anything.
class LockedQueue {
 public:
  /// Appends `task`.
  void push(Task& task) noexcept {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) empty_.store(false);
    tasks_.push(task);
  }

  /// Removes and returns the oldest task, or gives null.
  Task* pop() noexcept {
    if (empty()) return nullptr;
    const std::lock_guard lock(mutex_);
    Task* task = tasks_.pop();
    if (tasks_.empty()) empty_.store(true);
    return task;
  }

  /// Whether there was no task a moment ago. Takes no lock.
  [[nodiscard]] bool empty() const noexcept { return empty_.load(); }

 private:
  std::mutex mutex_;
  TaskQueue tasks_;
  std::atomic<bool> empty_{true};
};

}  // namespace corobook::detail
