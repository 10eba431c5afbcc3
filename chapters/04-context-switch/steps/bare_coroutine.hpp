// The asymmetric pair, resume and suspend, on any symmetric switch.
//
// It keeps registers and nothing else. An exception must not leave its function, and destroying it
// while it is suspended runs none of the destructors on its stack.
#pragma once

#include "switches.hpp"

#include <functional>
#include <utility>

namespace book {

template <class Switch>
class BareCoroutine {
 public:
  explicit BareCoroutine(std::function<void()> function) : function_(std::move(function)) {
    Switch::prepare(own_, stack_.low(), stack_.top(), enter);
  }
  BareCoroutine(const BareCoroutine&) = delete;
  BareCoroutine& operator=(const BareCoroutine&) = delete;

  void resume() {
    BareCoroutine* const outer = std::exchange(running, this);
    Switch::switch_to(resumer_, own_, this);
    running = outer;
  }

  static void suspend() { Switch::switch_to(running->own_, running->resumer_, nullptr); }

  [[nodiscard]] bool done() const { return done_; }

 private:
  static void enter(void* value) {
    auto& self = *static_cast<BareCoroutine*>(value);
    self.function_();
    self.done_ = true;
    suspend();  // For good. There is no caller to return to.
  }

  static inline thread_local BareCoroutine* running = nullptr;

  std::function<void()> function_;
  HeapStack stack_;
  typename Switch::Context own_;
  typename Switch::Context resumer_;
  bool done_ = false;
};

}  // namespace book
