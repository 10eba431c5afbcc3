// The two ways in which a suspending coroutine can give up the processor.
#pragma once

#include "owned_frame.hpp"

#include <coroutine>

namespace book {

// The plainest coroutine: it starts suspended, and anyone who has its handle can resume it.
class Player {
 public:
  struct promise_type {
    Player get_return_object() { return Player(*this); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };

  [[nodiscard]] std::coroutine_handle<> handle() const { return *frame_; }

 private:
  explicit Player(promise_type& promise) : frame_(promise) {}

  OwnedFrame<promise_type> frame_;
};

// Asymmetric: back to whoever called resume().
struct BackToResumer : std::suspend_always {};

// Symmetric: on to the coroutine that this one names.
//
// An optimising compiler makes this a jump. Without optimisation, or under a sanitizer, GCC 12
// makes it a call, so a chain of hand-offs uses stack until it ends: the book keeps chains short.
struct HandOffTo {
  std::coroutine_handle<> next;

  [[nodiscard]] bool await_ready() const { return false; }
  [[nodiscard]] std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*self*/) const {
    return next;
  }
  void await_resume() const {}
};

}  // namespace book
