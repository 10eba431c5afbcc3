// The last round of tuning, one idea at a time, each with and without.
#include "steps/yielders.hpp"

#include <corobook/coroutine.hpp>
#include <corobook/detail/stack_pool.hpp>

#include <benchmark/benchmark.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <new>

namespace {

using corobook::Coroutine;
using namespace corobook::detail;

// What resume() and suspend() would be as ordinary functions of the library.
[[gnu::noinline]] void resume_by_call(Coroutine& coroutine) {
  coroutine.resume();
  benchmark::ClobberMemory();
}
[[gnu::noinline]] void suspend_by_call() {
  Coroutine::suspend();
  benchmark::ClobberMemory();
}

// An iteration is a resume and a suspend.
void behind_calls(benchmark::State& state) {
  Coroutine coroutine([] {
    for (;;) suspend_by_call();
  });
  for ([[maybe_unused]] auto iteration : state) resume_by_call(coroutine);
}

// An iteration is one yield, from four calls deep. The argument is the number of fibers.
template <bool Prefetch>
void crowd(benchmark::State& state) {
  StackPool pool(std::size_t{64} << 10);  // Spaced as chapter 5's guards will space them.
  book::run_yielders({.count = static_cast<std::size_t>(state.range(0)), .allocator = &pool}, [&] {
    if (!Prefetch) Loop::current()->prefetch_above(SIZE_MAX);
    return state.KeepRunningBatch(state.range(0));
  });
}

// An iteration is a change of occupant: one copy out and one copy in, of about the argument's size.
template <std::size_t Misalignment>
void copy(benchmark::State& state) {
  alignas(4096) static std::array<std::array<std::byte, 1024 + 64>, 3> memory;
  const std::size_t size = static_cast<std::size_t>(state.range(0)) - Misalignment;
  std::byte* frames = memory[0].data() + Misalignment;
  std::byte* leaving = memory[1].data() + Misalignment;
  std::byte* coming = memory[2].data() + Misalignment;
  for ([[maybe_unused]] auto iteration : state) {
    std::memcpy(leaving, frames, size);
    std::memcpy(frames, coming, size);
    std::swap(leaving, coming);
    benchmark::ClobberMemory();
  }
}

// An iteration allocates and frees the memory of a control block.
template <bool Spare>
void block(benchmark::State& state) {
  constexpr std::size_t size = 300;
  this_thread();
  for ([[maybe_unused]] auto iteration : state) {
    void* memory = Spare ? ControlBlock::operator new(size) : ::operator new(size);
    benchmark::DoNotOptimize(memory);
    Spare ? ControlBlock::operator delete(memory, size) : ::operator delete(memory);
  }
}

BENCHMARK(behind_calls)->Name("coroutine/behind_calls");
BENCHMARK(crowd<false>)->Name("prefetch/without")->Arg(10'000)->Iterations(3'000'000);
BENCHMARK(crowd<true>)->Name("prefetch/with")->Arg(10'000)->Iterations(3'000'000);
BENCHMARK(copy<16>)->Name("copy/ragged")->Arg(640);
BENCHMARK(copy<0>)->Name("copy/whole_lines")->Arg(640);
BENCHMARK(block<false>)->Name("control_block/heap");
BENCHMARK(block<true>)->Name("control_block/spare");

}  // namespace
