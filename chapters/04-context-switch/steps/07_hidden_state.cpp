// Three things that a bare switch leaves behind in the thread, and that a Coroutine takes along.
#include "bare_coroutine.hpp"
#include "hidden_state.hpp"

#include <common/machine.hpp>
#include <common/table.hpp>
#include <corobook/coroutine.hpp>

#include <cstdio>

int main() {
  using namespace book;
  using Bare = BareCoroutine<PlainSwitch>;
  using corobook::Coroutine;
  if (common::under_sanitizer) {
    std::puts("Skipped: a sanitizer cannot follow an exception on a stack that it does not know.");
    return 0;
  }
  common::Table table({"after a suspension", "bare switch", "Coroutine"});
  table.add_row({"errno is", errno_after<Bare>(), errno_after<Coroutine>()});
  table.add_row({"throw; throws", exception_after<Bare>(), exception_after<Coroutine>()});
  table.add_row({"rounding is", rounding_after<Bare>(), rounding_after<Coroutine>()});
  table.print();
}
