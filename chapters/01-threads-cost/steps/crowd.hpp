// Threads that do nothing but exist, like those of a server whose clients are all quiet.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

namespace book {

class Crowd {
 public:
  Crowd() = default;
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;

  ~Crowd() {
    const std::lock_guard lock(mutex_);
    dismissed_ = true;
    dismissal_.notify_all();
  }

  // Returns when all `count` threads have started. Throws std::system_error if one cannot.
  void grow_to(std::size_t count) {
    while (threads_.size() < count) threads_.emplace_back([this] { stand(); });
    std::unique_lock lock(mutex_);
    arrival_.wait(lock, [&] { return arrived_ == threads_.size(); });
  }

  [[nodiscard]] std::size_t size() const { return threads_.size(); }

 private:
  void stand() {
    std::unique_lock lock(mutex_);
    ++arrived_;
    arrival_.notify_one();
    dismissal_.wait(lock, [&] { return dismissed_; });
  }

  std::mutex mutex_;
  std::condition_variable arrival_;
  std::condition_variable dismissal_;
  std::size_t arrived_ = 0;
  bool dismissed_ = false;
  std::vector<std::jthread> threads_;  // Last, so that they are joined before the rest goes.
};

}  // namespace book
