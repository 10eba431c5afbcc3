// A call has to finish before its caller goes on. A switch does not.
#include "switches.hpp"

#include <ucontext.h>

#include <cstdio>

namespace {

book::HeapStack second_stack;
ucontext_t main_context;
ucontext_t other_context;

[[gnu::noinline]] void say(const char* what) {
  const bool second = second_stack.holds(__builtin_frame_address(0));
  std::printf("  %-13s %s\n", second ? "second stack" : "main stack", what);
}

void inner() {
  say("inner begins");
  if (second_stack.holds(__builtin_frame_address(0))) ::swapcontext(&other_context, &main_context);
  say("inner ends");
}

void outer() {
  say("outer begins");
  inner();
  say("outer ends");
}

}  // namespace

int main() {
  std::puts("With a call:");
  outer();
  say("main goes on");

  std::puts("With a switch:");
  ::getcontext(&other_context);
  other_context.uc_stack.ss_sp = second_stack.low();
  other_context.uc_stack.ss_size =
      static_cast<std::size_t>(second_stack.top() - second_stack.low());
  other_context.uc_link = &main_context;  // Where to go when outer() returns.
  ::makecontext(&other_context, outer, 0);

  ::swapcontext(&main_context, &other_context);
  say("main goes on");
  ::swapcontext(&main_context, &other_context);
  say("main ends");
}
