// A coroutine that borrows a stack, and keeps its frames in a buffer while another has it.
//
// Resume it only from outside the shared stack. Its function must never return.
#pragma once

#include "switches.hpp"

#include <cstddef>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

namespace book {

class CopyingCoroutine;

struct OneSharedStack {
  HeapStack memory;
  CopyingCoroutine* occupant = nullptr;
  std::size_t copies = 0;  // In either direction.
};

class CopyingCoroutine {
 public:
  CopyingCoroutine(OneSharedStack& stack, std::function<void()> function)
      : stack_(stack), function_(std::move(function)) {}
  CopyingCoroutine(const CopyingCoroutine&) = delete;
  CopyingCoroutine& operator=(const CopyingCoroutine&) = delete;
  ~CopyingCoroutine() {
    if (stack_.occupant == this) stack_.occupant = nullptr;
  }

  void resume_copying_always() {
    move_in();
    run();
    move_out();
  }

  void resume_copying_on_change() {
    if (stack_.occupant != this) {
      if (stack_.occupant != nullptr) stack_.occupant->move_out();
      move_in();
    }
    run();
  }

  static void suspend() { Switch::switch_to(running->own_, running->resumer_, nullptr); }

 private:
  // A switch that is a real call leaves nothing that matters below the saved stack pointer.
#ifdef BOOK_HAS_ASSEMBLY
  using Switch = PushJmp;
#else
  using Switch = Inline;
#endif

  void move_out() {
    saved_.assign(own_.stack_pointer, stack_.memory.top());
    stack_.occupant = nullptr;
    ++stack_.copies;
  }

  void move_in() {
    stack_.occupant = this;
    if (saved_.empty()) {
      return Switch::prepare(own_, stack_.memory.low(), stack_.memory.top(), enter);
    }
    std::memcpy(own_.stack_pointer, saved_.data(), saved_.size());
    ++stack_.copies;
  }

  void run() {
    running = this;
    Switch::switch_to(resumer_, own_, this);
  }

  static void enter(void* self) { static_cast<CopyingCoroutine*>(self)->function_(); }

  static inline thread_local CopyingCoroutine* running = nullptr;

  OneSharedStack& stack_;
  std::function<void()> function_;
  std::vector<std::byte> saved_;
  Switch::Context own_;
  Switch::Context resumer_;
};

}  // namespace book
