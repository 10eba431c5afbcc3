// What corobook and its C++ peers must do alike, so that a ratio compares only the runtimes.
#pragma once

#include <benchmark/benchmark.h>

namespace book {

/// Calls `Yield` from `Depth` frames down. A yield from the top frame would hide what a switch
/// does to the processor's prediction of the returns that follow it.
template <int Depth, void (*Yield)()>
[[gnu::noinline]] void yield_from_depth() {
  if constexpr (Depth == 1) {
    Yield();
  } else {
    yield_from_depth<Depth - 1, Yield>();
  }
  benchmark::ClobberMemory();  // Something must follow the call, or it would become a jump.
}

/// One of `fibers` fibers that yield in turn does the timing, so each of its yields stands for a
/// whole round. The first rounds start the others and touch their stacks.
template <void (*Yield)()>
void time_rounds_of_yields(benchmark::State& state, benchmark::IterationCount fibers) {
  for (int round = 0; round < 3; ++round) yield_from_depth<4, Yield>();
  while (state.KeepRunningBatch(fibers)) yield_from_depth<4, Yield>();
}

/// What each of the others does meanwhile.
template <void (*Yield)()>
void yield_until(const bool& stop) {
  while (!stop) yield_from_depth<4, Yield>();
}

inline void by_fibers(benchmark::internal::Benchmark* benchmark) { benchmark->Arg(2)->Arg(10'000); }

}  // namespace book
