// A coroutine that hands out a value each time it suspends, for use in a range-based for loop.
#pragma once

#include "owned_frame.hpp"

#include <coroutine>
#include <iterator>
#include <memory>

namespace book {

template <class Value>
class Generator {
 public:
  struct promise_type {
    // No copy is needed: even a temporary lives to the end of the co_yield expression, and that
    // comes only after the next resume.
    const Value* current = nullptr;

    std::suspend_always yield_value(const Value& value) {
      current = std::addressof(value);
      return {};
    }

    Generator get_return_object() { return Generator(*this); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };

  struct Iterator {
    std::coroutine_handle<promise_type> coroutine;

    const Value& operator*() const { return *coroutine.promise().current; }
    void operator++() const { coroutine.resume(); }
    bool operator==(std::default_sentinel_t /*end*/) const { return coroutine.done(); }
  };

  // Runs to the next value. A second loop therefore goes on after the last value of the first.
  Iterator begin() {
    if (!frame_->done()) frame_->resume();
    return {*frame_};
  }
  std::default_sentinel_t end() { return {}; }

 private:
  explicit Generator(promise_type& promise) : frame_(promise) {}

  OwnedFrame<promise_type> frame_;
};

}  // namespace book
