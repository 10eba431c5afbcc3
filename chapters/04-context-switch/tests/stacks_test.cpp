#include "fibers.hpp"

#include <common/machine.hpp>
#include <corobook/detail/run_stack.hpp>

#include <sys/mman.h>

#include <array>
#include <random>
#include <set>
#include <vector>

using co::Coroutine;
using co::detail::page_size;
using co::detail::Stack;
using co::detail::StackPool;

namespace {

// Suspends with `depth` frames that each hold a pattern, and counts those that lose it.
[[gnu::noinline]] int suspend_at(int depth, int pattern) {
  std::array<volatile int, 32> frame;
  for (volatile int& word : frame) word = pattern + depth;
  int damaged = 0;
  if (depth == 0) {
    Coroutine::suspend();
  } else {
    damaged = suspend_at(depth - 1, pattern);
  }
  for (const volatile int& word : frame) damaged += word != pattern + depth ? 1 : 0;
  return damaged;
}

bool is_resident(std::byte* address) {
  unsigned char resident = 0;
  address -= reinterpret_cast<std::uintptr_t>(address) % page_size();
  return ::mincore(address, 1, &resident) == 0 && (resident & 1U) != 0;
}

}  // namespace

TEST_CASE("stack sizes are rounded up to pages") {
  CHECK(co::detail::round_stack_size(1) >= 8192);
  CHECK(co::detail::round_stack_size(16 * page_size()) == 16 * page_size());
  CHECK(co::detail::round_stack_size(16 * page_size() + 1) == 17 * page_size());
}

TEST_CASE("a pool's stacks are large enough, apart, staggered and used again") {
  StackPool pool(page_size());
  const std::size_t size = 4 * page_size();
  std::vector<Stack*> stacks(100);
  std::set<std::uintptr_t> offsets;
  for (Stack*& stack : stacks) {
    stack = &pool.allocate(size);
    CHECK(stack->top >= stack->low + size);
    offsets.insert(reinterpret_cast<std::uintptr_t>(stack->top) % 4096);
  }
  CHECK(offsets.size() >= 16);
  std::sort(stacks.begin(), stacks.end(), [](auto* a, auto* b) { return a->low < b->low; });
  for (std::size_t index = 1; index < stacks.size(); ++index) {
    CHECK(stacks[index - 1]->top + page_size() <= stacks[index]->low);
  }
  pool.release(*stacks[7]);
  CHECK(&pool.allocate(size) == stacks[7]);
  for (Stack* stack : stacks) pool.release(*stack);
  CHECK(pool.in_use() == 0);
}

TEST_CASE("stacks past the warm limit give their pages back") {
  const std::size_t size = 4 * page_size();
  StackPool pool(0, 10 * size);
  std::vector<Stack*> stacks(200);
  std::vector<std::byte*> touched;
  for (Stack*& stack : stacks) {
    stack = &pool.allocate(size);
    touched.push_back(stack->top - 1);
    *touched.back() = std::byte{1};
  }
  CHECK(std::count_if(touched.begin(), touched.end(), is_resident) == 200);
  for (Stack* stack : stacks) pool.release(*stack);
  CHECK(std::count_if(touched.begin(), touched.end(), is_resident) == 10);
}

TEST_CASE("a shared stack is copied only when its occupant changes") {
  const co::SharedStacks stacks(2);
  std::array<Coroutine, 3> dealt;  // The first and the last get the same run stack.
  for (Coroutine& each : dealt) {
    each = coroutine({.shared_stacks = stacks}, [] {
      for (;;) Coroutine::suspend();
    });
  }
  for (int round = 0; round < 20; ++round) dealt.at(round % 2).resume();
  CHECK(stacks.copies() == 0);
  dealt[2].resume();
  dealt[1].resume();
  dealt[2].resume();
  CHECK(stacks.copies() == 1);
  dealt[0].resume();
  CHECK(stacks.copies() == 2);
}

TEST_CASE("a saved copy is as large as the live frames, and shrinks with them") {
  const co::SharedStacks stacks(1);
  const co::detail::ControlBlock* block = nullptr;
  Coroutine diver = coroutine({.shared_stacks = stacks}, [&] {
    block = co::detail::this_thread().current;
    suspend_at(200, 0);
    suspend_at(0, 0);
  });
  const auto saved_after_a_resume = [&] {
    diver.resume();
    coroutine({.shared_stacks = stacks}, [] {}).resume();
    const std::ptrdiff_t live = block->stack->top - block->context.stack_pointer;
    CHECK(block->saved_capacity >= live);
    CHECK(block->saved_capacity < live + 64);
    return block->saved_capacity;
  };
  const std::uint32_t deep = saved_after_a_resume();
  CHECK(saved_after_a_resume() < deep / 4);
}

TEST_CASE("frames on shared stacks survive a random order of resumes and ends") {
  std::mt19937_64 random(common::test_seed());
  const co::SharedStacks stacks(3);
  int damaged = 0;
  std::array<Coroutine, 20> coroutines;
  for (int step = 0; step < 3000; ++step) {
    Coroutine& chosen = coroutines.at(random() % coroutines.size());
    if (chosen.done() || random() % 50 == 0) {
      chosen = coroutine({.shared_stacks = stacks}, [&, step] {
        while (random() % 20 != 0) {
          const int found = suspend_at(static_cast<int>(random() % 40), step * 100);
          damaged += found;
        }
      });
    }
    chosen.resume();
  }
  CHECK(damaged == 0);
  CHECK(stacks.copies() > 1000);
}

TEST_CASE("fibers on one shared stack hand off to each other, sleep and join") {
  on_one_worker([] {
    const co::SharedStacks stacks(1);
    std::vector<co::JoinHandle<int>> fibers;
    for (int number = 0; number < 10; ++number) {
      fibers.push_back(co::spawn({.shared_stacks = stacks}, [stacks, number] {
        const volatile int mine = number;
        co::yield();
        co::sleep_for(1ms);
        start({.shared_stacks = stacks}, co::yield).join();
        return +mine;
      }));
    }
    for (int number = 0; number < 10; ++number) CHECK(fibers[number].join() == number);
  });
}

TEST_CASE("a run leaves nothing out of its pool, which may then be destroyed") {
  StackPool pool;
  book::run_unguarded([] { start({.shared_stacks = true}, co::yield).join(); },
                      {.allocator = &pool});
  CHECK(pool.in_use() == 0);
}

TEST_CASE("a shared stack stays with its thread") {
  on_workers({2}, [] {
    const co::SharedStacks stacks(1);
    auto user = start({.shared_stacks = stacks}, [] {
      CHECK(common::throws_saying<std::logic_error>("shared stack", [] { co::move_to(1); }));
    });
    CHECK(common::throws_saying<std::logic_error>(
        "another thread", [&] { start({.shared_stacks = stacks, .worker = 1}, [] {}).join(); }));
    user.join();
    start({.shared_stacks = true, .worker = 1}, [] { CHECK(co::current_worker() == 1); }).join();
  });
}
