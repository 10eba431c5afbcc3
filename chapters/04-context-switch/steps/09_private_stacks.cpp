// What a stack costs to get, and where the pool puts its stacks.
#include "fresh_stacks.hpp"
#include "timings.hpp"

#include <common/counters.hpp>

#include <sys/resource.h>

#include <array>
#include <cstdint>
#include <cstdio>

namespace {

using namespace corobook::detail;

long page_faults() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

void add_row(common::Table& table, const char* name, void (*live)()) {
  live();  // The first of all has nothing to reuse.
  const auto live_100 = [&] {
    for (int count = 0; count < 100; ++count) live();
  };
  const auto calls = common::count_system_calls([&] {
    const common::SystemCallWindow window;
    live_100();
  });
  book::RoundTimer timer(common::scaled(2000), 100);
  while (timer()) live_100();
  const long before = page_faults();
  live_100();
  const long faults = page_faults() - before;
  table.add_row({name, calls ? std::to_string(calls->total()) : "cannot trace",
                 std::to_string(faults), timer.each()});
}

void show_slots() {
  StackPool pool;
  std::array<Stack*, 4> stacks{};
  for (Stack*& stack : stacks) stack = &pool.allocate(corobook::default_stack_size);
  common::Table table({"slot", "low, from the first", "top, within its page"});
  for (std::size_t slot = 0; slot < stacks.size(); ++slot) {
    const auto top = reinterpret_cast<std::uintptr_t>(stacks[slot]->top);
    table.add_row({std::to_string(slot), std::to_string(stacks[slot]->low - stacks[0]->low),
                   std::to_string((top - 1) % page_size() + 1)});
  }
  table.print();
  for (Stack* stack : stacks) pool.release(*stack);
}

}  // namespace

int main() {
  common::Table table({"100 coroutines", "system calls", "page faults", "time for each"});
  add_row(table, "fresh stacks", book::live_on_fresh_stack);
  add_row(table, "pooled stacks", book::live_on_pooled_stack);
  table.print();
  std::puts("");
  show_slots();
}
