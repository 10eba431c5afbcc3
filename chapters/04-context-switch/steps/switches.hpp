// Every bare switch of the chapter, behind one interface:
//
//   Context                              where a suspended computation will go on
//   prepare(context, low, top, entry)    makes one that will call `entry` on that stack
//   switch_to(from, to, value)           saves `from`, resumes `to` and hands it `value`
//
// None of them tells a sanitizer what it is doing. The runtime's transfer() does.
#pragma once

#include "push_switch.hpp"

#include <corobook/detail/context.hpp>

#include <ucontext.h>

#include <cstddef>
#include <vector>

namespace book {

struct Ucontext {
  struct Context {
    ucontext_t registers{};
    void (*entry)(void*) = nullptr;
    void* value = nullptr;
  };

  static void prepare(Context& context, std::byte* low, std::byte* top, void (*entry)(void*)) {
    ::getcontext(&context.registers);
    context.registers.uc_stack.ss_sp = low;
    context.registers.uc_stack.ss_size = static_cast<std::size_t>(top - low);
    context.entry = entry;
    ::makecontext(&context.registers, start, 0);
  }

  static void* switch_to(Context& from, Context& to, void* value) {
    to.value = value;
    arriving = &to;
    ::swapcontext(&from.registers, &to.registers);
    return from.value;
  }

 private:
  // makecontext() can pass only ints, so a new context finds itself here.
  static inline thread_local Context* arriving = nullptr;
  static void start() { arriving->entry(arriving->value); }
};

// The runtime's own. It is ucontext again on another CPU, or in a build with COROBOOK_UCONTEXT.
struct Inline {
  using Context = corobook::detail::Context;

  static void prepare(Context& context, std::byte* low, std::byte* top, void (*entry)(void*)) {
    corobook::detail::prepare_context(context, low, top, entry);
  }
  [[gnu::always_inline]] static void* switch_to(Context& from, Context& to, void* value) {
    return corobook::detail::switch_context(from, to, value);
  }
};

// The same, keeping the floating-point settings as a Coroutine does.
struct InlineWithFloats {
  struct Context : Inline::Context {
    corobook::detail::FloatControl floats;
  };

  static void prepare(Context& context, std::byte* low, std::byte* top, void (*entry)(void*)) {
    context.floats.save();
    Inline::prepare(context, low, top, entry);
  }
  [[gnu::always_inline]] static void* switch_to(Context& from, Context& to, void* value) {
    from.floats.save();
    to.floats.restore(from.floats);
    return Inline::switch_to(from, to, value);
  }
};

// For the steps in which any switch will do.
#ifdef BOOK_HAS_ASSEMBLY
using PlainSwitch = PushJmp;
#else
using PlainSwitch = Ucontext;
#endif

#if defined(BOOK_HAS_ASSEMBLY) && !defined(COROBOOK_UCONTEXT)
inline constexpr bool ships_assembly = true;
#else
inline constexpr bool ships_assembly = false;
#endif

// Calls `visit(name, Switch{})` for each switch that this build has.
template <class Visit>
void for_each_switch(Visit visit) {
  visit("ucontext", Ucontext{});
#ifdef BOOK_HAS_ASSEMBLY
  visit("push_ret", PushRet{});
  visit("push_jmp", PushJmp{});
#endif
  if constexpr (ships_assembly) {
    visit("inline", Inline{});
    visit("inline_float", InlineWithFloats{});
  }
}

// The simplest stack is a block from the heap, whose start is a multiple of 16.
class HeapStack {
 public:
  explicit HeapStack(std::size_t size = std::size_t{128} << 10) : memory_(size) {}

  [[nodiscard]] std::byte* low() { return memory_.data(); }
  [[nodiscard]] std::byte* top() { return low() + memory_.size() / 16 * 16; }
  [[nodiscard]] bool holds(const void* address) { return low() <= address && address < top(); }

 private:
  std::vector<std::byte> memory_;
};

}  // namespace book
