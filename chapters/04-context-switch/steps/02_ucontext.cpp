// A coroutine on ucontext walks a tree, and we count what it asks of the kernel.
#include "bare_coroutine.hpp"

#include <common/counters.hpp>

#include <sys/syscall.h>

#include <cstdio>

namespace {

using Coroutine = book::BareCoroutine<book::Ucontext>;

// Visits the numbers from `first` to `last` as the nodes of a balanced tree.
void walk(int first, int last, int& visited) {
  if (first > last) return;
  const int middle = (first + last) / 2;
  walk(first, middle - 1, visited);
  visited = middle;
  Coroutine::suspend();
  walk(middle + 1, last, visited);
}

void print_walk() {
  int visited = 0;
  Coroutine walker([&] { walk(1, 7, visited); });
  for (walker.resume(); !walker.done(); walker.resume()) std::printf("%d ", visited);
  std::puts("done");
}

void resume_1000_times() {
  int visited = 0;
  Coroutine walker([&] { walk(1, 1000, visited); });
  const common::SystemCallWindow window;
  while (visited < 1000) walker.resume();
}

}  // namespace

int main() {
  print_walk();
  if (const auto calls = common::count_system_calls(resume_1000_times)) {
    std::printf("1000 resumes made %zu system calls, and %zu of them were rt_sigprocmask\n",
                calls->total(), calls->of(SYS_rt_sigprocmask));
  } else {
    std::puts("Skipped the count of system calls: this process cannot be traced.");
  }
}
