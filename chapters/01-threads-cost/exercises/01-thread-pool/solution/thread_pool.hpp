// Threads that are started when they are needed, and then kept for later jobs.
//
// Invariant: there is an idle thread for each queued job, unless no more threads may be started.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace course {

class ThreadPool {
 public:
  explicit ThreadPool(std::size_t most_threads) : most_(most_threads) {}

  ~ThreadPool() {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return jobs_.empty() && idle_ == threads_.size(); });
    closing_ = true;
    lock.unlock();
    has_work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void submit(std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    if (jobs_.size() > idle_ && threads_.size() < most_) {
      threads_.emplace_back([this] { work(); });
      ++idle_;
    }
    has_work_.notify_one();
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    for (;;) {
      has_work_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
      if (closing_) return;
      std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      --idle_;
      lock.unlock();
      run(std::exchange(job, nullptr));
      lock.lock();
      ++idle_;
      finished_.notify_one();
    }
  }

  static void run(const std::function<void()>& job) {
    try {
      job();
    } catch (...) {  // NOLINT(bugprone-empty-catch): one job's failure is not the pool's.
    }
  }

  const std::size_t most_;
  std::mutex mutex_;  // Guards everything below.
  std::condition_variable has_work_;
  std::condition_variable finished_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;  // Threads that have no job in hand, awake or not.
  bool closing_ = false;
};

}  // namespace course
