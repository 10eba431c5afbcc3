// A task that calls a function once in every period.
#pragma once

#include <corobook/detail/loop.hpp>

#include <cstdint>
#include <functional>

namespace course {

class PeriodicTimer : public corobook::detail::Task {
 public:
  // `periods` is how many beats have gone by since the last call. It is at least 1.
  using Function = std::function<void(std::uint64_t periods)>;

  // The first beat is one `period`, which is positive, from now.
  PeriodicTimer(corobook::detail::Loop& its_loop, corobook::detail::Duration period,
                Function function)
      : Task(enter) {
    // TODO
  }

  // The function is not called after this, and the task is done within a turn.
  void stop() {
    // TODO
  }

 private:
  static void enter(Task& task) { static_cast<PeriodicTimer&>(task).step(); }

  void step() {
    // TODO
  }
};

}  // namespace course
