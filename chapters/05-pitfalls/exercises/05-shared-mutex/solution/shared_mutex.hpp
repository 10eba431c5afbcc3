// A lock that many fibers may hold to read, or one to write. First come, first served.
//
// Invariant: only the front of the queue may enter, and every change that could let it is followed
// by a notification.
#pragma once

#include <corobook/cancel.hpp>
#include <corobook/condition_variable.hpp>
#include <corobook/mutex.hpp>

#include <list>
#include <mutex>

namespace course {

class SharedMutex {
 public:
  void lock() { enter(true); }
  void unlock() { leave(); }
  void lock_shared() { enter(false); }
  void unlock_shared() { leave(); }

 private:
  void enter(bool writes) {
    std::unique_lock lock(mutex_);
    const auto place = queue_.insert(queue_.end(), writes);
    const auto leave_queue = [&] {
      queue_.erase(place);
      changed_.notify_all();
    };
    try {
      changed_.wait(lock, [&] {
        return place == queue_.begin() && (holders_ == 0 || (!writes && !writing_));
      });
    } catch (const corobook::Cancelled&) {
      leave_queue();
      throw;
    }
    leave_queue();
    ++holders_;
    writing_ = writes;
  }

  void leave() {
    const corobook::CancelShield shield;
    const std::lock_guard lock(mutex_);
    if (--holders_ == 0) changed_.notify_all();
  }

  corobook::Mutex mutex_;  // Guards the rest.
  corobook::ConditionVariable changed_;
  std::list<bool> queue_;  // For each waiter, whether it writes.
  int holders_ = 0;
  bool writing_ = false;  // Whether the holder, if there is one, is a writer.
};

}  // namespace course
