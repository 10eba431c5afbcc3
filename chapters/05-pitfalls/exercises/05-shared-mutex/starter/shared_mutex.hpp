// A lock that many fibers may hold to read, or one to write. First come, first served.
#pragma once

#include <corobook/cancel.hpp>
#include <corobook/condition_variable.hpp>
#include <corobook/mutex.hpp>

namespace course {

class SharedMutex {
 public:
  // Suspends until nobody is ahead. Throws Cancelled if the fiber is cancelled first.
  void lock() {
    // TODO
  }
  // Never throws.
  void unlock() {
    // TODO
  }

  // Suspends until no writer is ahead. Throws Cancelled if the fiber is cancelled first.
  void lock_shared() {
    // TODO
  }
  // Never throws.
  void unlock_shared() {
    // TODO
  }
};

}  // namespace course
