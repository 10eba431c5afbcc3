// Threads that are started when they are needed, and then kept for later jobs.
#pragma once

#include <cstddef>
#include <functional>

namespace course {

class ThreadPool {
 public:
  // Never has more than `most_threads`, which is at least 1. Starts none yet.
  explicit ThreadPool(std::size_t most_threads) {
    // TODO
  }

  // Waits until every job has run.
  ~ThreadPool() {
    // TODO
  }

  // Has one of the pool's threads run `job`. Never waits for a job. Any thread.
  void submit(std::function<void()> job) {
    // TODO
  }
};

}  // namespace course
