// Timers in an indexed binary min-heap, with the same interface as the runtime's TimingWheel.
//
// Invariant: no entry is due before its parent, and every armed timer knows the index of its
// entry. The index is what makes cancelling logarithmic: without it you would have to search.
//
// Each entry carries its deadline, so comparing never follows a pointer to a timer.
#pragma once

#include <corobook/detail/timing_wheel.hpp>

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

namespace book {

using corobook::detail::Tick;

struct HeapTimer {
  static constexpr std::size_t nowhere = std::numeric_limits<std::size_t>::max();

  Tick deadline = 0;
  std::size_t index = nowhere;
};

class TimerHeap {
 public:
  void arm(HeapTimer& timer, Tick deadline) {
    timer.deadline = deadline;
    entries_.emplace_back();
    sift_up(entries_.size() - 1, {deadline, &timer});
  }

  void cancel(HeapTimer& timer) {
    if (timer.index == HeapTimer::nowhere) return;
    const std::size_t hole = timer.index;
    const Entry last = entries_.back();
    entries_.pop_back();
    if (hole < entries_.size()) sift_up(sink(hole, last.deadline), last);
    timer.index = HeapTimer::nowhere;
  }

  HeapTimer* pop_expired(Tick now) {
    if (empty() || entries_.front().deadline > now) return nullptr;
    HeapTimer* timer = entries_.front().timer;
    cancel(*timer);
    return timer;
  }

  [[nodiscard]] std::optional<Tick> next_deadline() const {
    if (empty()) return std::nullopt;
    return entries_.front().deadline;
  }

  [[nodiscard]] bool empty() const { return entries_.empty(); }

  [[nodiscard]] bool consistent() const {
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (entries_[index].timer->index != index) return false;
      if (index > 0 && entries_[parent_of(index)].deadline > entries_[index].deadline) return false;
    }
    return true;
  }

 private:
  struct Entry {
    Tick deadline;
    HeapTimer* timer;
  };

  static std::size_t parent_of(std::size_t index) { return (index - 1) / 2; }

  void place(std::size_t index, Entry entry) {
    entries_[index] = entry;
    entry.timer->index = index;
  }

  // Moves the hole up past every parent that is due after `entry`, and fills it.
  void sift_up(std::size_t hole, Entry entry) {
    while (hole > 0 && entries_[parent_of(hole)].deadline > entry.deadline) {
      place(hole, entries_[parent_of(hole)]);
      hole = parent_of(hole);
    }
    place(hole, entry);
  }

  // Moves the hole down past every child that is due before `deadline`, and says where it stopped.
  std::size_t sink(std::size_t hole, Tick deadline) {
    for (std::size_t child = 2 * hole + 1; child < entries_.size(); child = 2 * hole + 1) {
      if (child + 1 < entries_.size()) {
        child += entries_[child + 1].deadline < entries_[child].deadline ? 1 : 0;
      }
      if (entries_[child].deadline >= deadline) break;
      place(hole, entries_[child]);
      hole = child;
    }
    return hole;
  }

  std::vector<Entry> entries_;
};

}  // namespace book
