// First attempts at a mutex, a condition variable, a semaphore and a channel.
#pragma once

#include <corobook/corobook.hpp>

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

namespace book {

namespace co = corobook;

// It excludes, and it never blocks the thread. But a waiter is always ready.
class YieldingMutex {
 public:
  void lock() {
    while (locked_.exchange(true)) co::yield();
  }
  void unlock() { locked_ = false; }

 private:
  std::atomic<bool> locked_{false};
};

// Wrong: it lets go of the mutex before it has joined the waiters.
class CarelessCondition {
 public:
  std::cv_status wait_for(std::unique_lock<co::Mutex>& lock, co::Timeout timeout) {
    lock.unlock();
    co::yield();  // Stands for the instant in which another worker gets ahead.
    ++waiters_;
    const bool notified = wake_ups_.try_acquire_for(timeout);
    if (!notified) --waiters_;
    lock.lock();
    return notified ? std::cv_status::no_timeout : std::cv_status::timeout;
  }
  void notify_one() {
    if (waiters_ == 0) return;
    --waiters_;
    wake_ups_.release();
  }

 private:
  int waiters_ = 0;
  co::Semaphore wake_ups_;
};

// The textbook's. A waiter is told to look again, and somebody else may look first.
class TextbookSemaphore {
 public:
  explicit TextbookSemaphore(int permits) : permits_(permits) {}
  void acquire() {
    std::unique_lock lock(mutex_);
    released_.wait(lock, [&] { return permits_ > 0; });
    --permits_;
  }
  void release() {
    const std::lock_guard lock(mutex_);
    ++permits_;
    released_.notify_one();
  }

 private:
  co::Mutex mutex_;
  co::ConditionVariable released_;
  int permits_;
};

// The textbook's bounded buffer. It needs a capacity of at least 1.
template <class T>
class TextbookChannel {
 public:
  explicit TextbookChannel(std::size_t capacity) : capacity_(capacity) {}

  bool send(T value) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return closed_ || buffer_.size() < capacity_; });
    if (closed_) return false;
    buffer_.push_back(std::move(value));
    has_value_.notify_one();
    return true;
  }

  std::optional<T> receive() {
    std::unique_lock lock(mutex_);
    has_value_.wait(lock, [&] { return closed_ || !buffer_.empty(); });
    if (buffer_.empty()) return std::nullopt;
    std::optional<T> oldest(std::move(buffer_.front()));
    buffer_.pop_front();
    has_room_.notify_one();
    return oldest;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    has_room_.notify_all();
    has_value_.notify_all();
  }

 private:
  co::Mutex mutex_;
  co::ConditionVariable has_room_;
  co::ConditionVariable has_value_;
  std::deque<T> buffer_;
  std::size_t capacity_;
  bool closed_ = false;
};

}  // namespace book
