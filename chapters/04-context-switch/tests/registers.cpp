// Keeps values live in every class of register across switches, and exits with 1 if any is lost.
// It is built several times, with the switch, under different compiler options.
#include <corobook/coroutine.hpp>
#include <corobook/detail/context.hpp>

#include <array>
#include <csignal>
#include <cstdio>
#include <utility>

namespace {

using corobook::Coroutine;
using corobook::detail::Context;

#ifdef __AVX512F__
constexpr int vector_bytes = 64;
#else
constexpr int vector_bytes = 16;
#endif
using Vector = int __attribute__((vector_size(vector_bytes)));

volatile int unknown = 1;  // The compiler cannot work out again what it computed from this.
int losses = 0;

// There are more values than registers, so the compiler uses all that it believes to be safe.
template <class Value, class Switch, int... Index>
[[gnu::noinline]] void hold_across(int seed, Switch leave, std::integer_sequence<int, Index...>) {
  const auto hold = [&](auto... values) __attribute__((always_inline)) {
    leave();
    const auto same = [](Value value, int expected) {
      if constexpr (std::is_same_v<Value, Vector>) {
        return value[0] == expected && value[vector_bytes / sizeof(int) - 1] == expected;
      } else {
        return value == static_cast<Value>(expected);
      }
    };
    if (!(same(values, seed + Index) && ...)) ++losses;
  };
  hold((Value{} + (seed + Index) * unknown)...);
}

// A comparison of wide vectors leaves its answer in a mask register.
template <class Switch>
[[gnu::noinline]] void hold_mask_across(int seed, Switch leave) {
  const Vector left = Vector{} + seed * unknown;
  const auto mask = left > 1500;
  leave();
  const Vector chosen = (mask & (Vector{} + unknown)) | (~mask & (Vector{} - unknown));
  if (chosen[1] != (seed > 1500 ? 1 : -1)) ++losses;
}

// Such a frame needs a register besides the stack and frame pointers to find its variables.
template <class Switch>
[[gnu::noinline]] void hold_odd_frame_across(int seed, Switch leave) {
  alignas(128) volatile int aligned = seed;
  auto* sized = static_cast<volatile int*>(__builtin_alloca(sizeof(int) * unknown));
  *sized = seed;
  leave();
  if (aligned != seed || *sized != seed) ++losses;
}

template <class Switch>
void hold_all_across(int seed, Switch leave) {
  constexpr std::make_integer_sequence<int, 33> many;
  hold_across<long>(seed, leave, many);
  hold_across<double>(seed, leave, many);
  hold_across<Vector>(seed, leave, many);
  hold_across<long double>(seed, leave, std::make_integer_sequence<int, 6>());
  hold_mask_across(seed, leave);
  hold_odd_frame_across(seed, leave);
}

Context here;
Context there;
alignas(16) std::array<std::byte, 256 << 10> other_stack;

void across_the_bare_switch() {
  using corobook::detail::switch_context;
  prepare_context(there, other_stack.data(), other_stack.data() + other_stack.size(), [](void*) {
    for (;;) hold_all_across(2000, [] { switch_context(there, here, nullptr); });
  });
  for (int round = 0; round < 2; ++round) {
    hold_all_across(1000, [] { switch_context(here, there, nullptr); });
  }
}

void across_coroutines(const corobook::StackSharing& sharing) {
  Coroutine outer({.shared_stacks = sharing}, [sharing] {
    Coroutine inner({.shared_stacks = sharing},
                    [] { hold_all_across(2000, [] { Coroutine::suspend(); }); });
    hold_all_across(1000, [&] { inner.resume(); });
    inner.resume();
  });
  outer.resume();
}

#ifdef __x86_64__
// The attribute gives this one function registers that the switch's clobber list cannot name.
template <class Switch>
[[gnu::noinline, gnu::target("avx512f")]] void sum_in_wide_registers(int seed, Switch leave) {
  using Wide = int __attribute__((vector_size(64)));
  std::array<Wide, 28> sums{};
  for (int round = 0; round < 2 * unknown; ++round) {
#pragma GCC unroll 28
    for (Wide& sum : sums) sum += seed * unknown;
    leave();
  }
  for (const Wide& sum : sums) losses += sum[15] != 2 * seed ? 1 : 0;
}

void across_coroutines_with_more_registers() {
  if (!__builtin_cpu_supports("avx512f")) return;
  Coroutine other([] { sum_in_wide_registers(2000, [] { Coroutine::suspend(); }); });
  sum_in_wide_registers(1000, [&] { other.resume(); });
  other.resume();
}
#else
void across_coroutines_with_more_registers() {}
#endif

void across_everything() {
  across_the_bare_switch();
  across_coroutines(false);
  across_coroutines_with_more_registers();
  across_coroutines(corobook::SharedStacks(1));
}

#if defined(__x86_64__) && !defined(COROBOOK_UCONTEXT)
volatile long steps = 0;

// With the trap flag set, a signal follows every instruction, and its frame overwrites whatever is
// below the red zone. So any instruction at which the stack pointer is wrong does damage.
[[gnu::noinline]] void flip_trap_flag() { asm volatile("pushfq; xorq $0x100, (%rsp); popfq"); }

void with_a_signal_after_every_instruction() {
  std::signal(SIGTRAP, [](int) { steps = steps + 1; });
  flip_trap_flag();
  across_everything();
  flip_trap_flag();
  std::printf("%ld instructions were each followed by a signal\n", steps);
  if (steps < 1000) ++losses;
}
#else
void with_a_signal_after_every_instruction() {}
#endif

}  // namespace

int main() {
  across_everything();
  with_a_signal_after_every_instruction();
  std::printf("%d values were lost\n", losses);
  return losses == 0 ? 0 : 1;
}
