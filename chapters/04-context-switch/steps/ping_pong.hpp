// Two contexts that do nothing but switch to each other.
#pragma once

#include "switches.hpp"

namespace book {

// With `Busy`, each side has six variables that it needs in registers between switches.
template <class Switch, bool Busy = false>
class PingPong {
 public:
  PingPong() { Switch::prepare(there_, stack_.low(), stack_.top(), answer); }

  // Makes an even number of switches.
  void play(long switches) { bounce(here_, there_, switches / 2); }

 private:
  using Context = typename Switch::Context;

  static void answer(void* value) {
    auto& self = *static_cast<PingPong*>(value);
    for (;;) self.bounce(self.there_, self.here_, 1L << 62);
  }

  // Inlined, so that the two sides are different code, as in a real program.
  [[gnu::always_inline]] void bounce(Context& from, Context& to, long times) {
    long a = 0, b = 0, c = 0, d = 0, e = 0, f = 0;  // NOLINT(readability-isolate-declaration)
    for (; times > 0; --times) {
      if constexpr (Busy) asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
      Switch::switch_to(from, to, this);
    }
  }

  HeapStack stack_;
  Context here_;
  Context there_;
};

}  // namespace book
