// A task that calls a function once in every period.
//
// Invariant: next_beat_ is a whole number of periods after the timer was made.
#pragma once

#include <corobook/detail/loop.hpp>

#include <cstdint>
#include <functional>
#include <utility>

namespace course {

class PeriodicTimer : public corobook::detail::Task {
 public:
  using Function = std::function<void(std::uint64_t periods)>;

  PeriodicTimer(corobook::detail::Loop& its_loop, corobook::detail::Duration period,
                Function function)
      : Task(enter),
        period_(period),
        next_beat_(its_loop.clock().now() + period),
        function_(std::move(function)) {
    its_loop.schedule(*this);
  }

  void stop() {
    stopped_ = true;
    wake(corobook::detail::Outcome::cancelled);
  }

 private:
  static void enter(Task& task) { static_cast<PeriodicTimer&>(task).step(); }

  void step() {
    loop->clear_deadline(*this);
    const auto now = loop->clock().now();
    if (!stopped_ && now >= next_beat_) {
      const auto periods = 1 + (now - next_beat_) / period_;
      next_beat_ += periods * period_;
      function_(static_cast<std::uint64_t>(periods));
    }
    if (stopped_) return change_to(corobook::detail::State::done);
    begin_wait(corobook::detail::WaitReason::sleep);
    loop->set_deadline(*this, next_beat_);
  }

  corobook::detail::Duration period_;
  corobook::detail::TimePoint next_beat_;
  Function function_;
  bool stopped_ = false;
};

}  // namespace course
