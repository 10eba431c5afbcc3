#include "probe.hpp"

#include <corobook/detail/context.hpp>
#include <course/check.hpp>

#include <alloca.h>

#include <cstddef>
#include <utility>

namespace {

using corobook::detail::Context;
using corobook::detail::switch_context;
using course::require;
using course::step;

// Side 0 is the thread's own stack, and side 1 a coroutine.
std::array<Context, 2> contexts;
alignas(16) std::array<std::byte, 65536> stack;
void (*both_run)(int side) = nullptr;

[[gnu::always_inline]] inline void* leave(int side, void* value = nullptr) {
  return switch_context(contexts[side], contexts[1 - side], value);
}

void side_one(void* /*value*/) {
  for (;;) both_run(1);
}

void prepare(void (*entry)(void*)) {
  corobook::detail::prepare_context(contexts[1], stack.data(), stack.data() + stack.size(), entry);
}

// Runs a function that switches once on both sides, so that each returns from the other's switch.
void on_both_sides(void (*function)(int side)) {
  both_run = function;
  prepare(side_one);
  for (int round = 0; round < 3; ++round) both_run(0);
}

// Values go through the probe, which keeps the callee-saved registers whatever the switch does.
void* parcel = nullptr;

void* switch_with(void (*function)(void*), void* value) {
  std::array<std::uint64_t, callee_saved.size()> registers{};
  call_with_registers(value, function, registers.data());
  return parcel;
}

template <int side>
void hand_over(void* value) {
  parcel = leave(side, value);
}

std::array<char, 4> tokens;

void hand_back(void* value) {
  require(value == &tokens[0], "the coroutine's argument is not the value of the first switch");
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  require(frame - reinterpret_cast<std::uintptr_t>(stack.data()) < stack.size(),
          "the coroutine is not running on its own stack");
  require(frame % 16 == 0, "the coroutine's stack is not aligned as the ABI demands");
  step("the coroutine runs, and switches back");
  require(switch_with(hand_over<1>, &tokens[1]) == &tokens[2],
          "its switch does not return the value handed over");
  switch_with(hand_over<1>, &tokens[3]);
}

void values() {
  prepare(hand_back);
  for (const int token : {0, 2}) {
    step("the thread switches to the coroutine");
    require(switch_with(hand_over<0>, &tokens[token]) == &tokens[token + 1],
            "its switch does not return the value handed over");
  }
}

void only_switch(void* side) { leave(*static_cast<int*>(side)); }

void with_patterns(int side) {
  const auto pattern = [&](std::size_t at) { return 0x5157'0000'0000'0000 + side * 0x100 + at; };
  std::array<std::uint64_t, callee_saved.size()> registers;
  for (std::size_t at = 0; at < registers.size(); ++at) registers[at] = pattern(at);
  step("side %d fills the registers with its patterns, and calls a function that switches", side);
  call_with_registers(&side, only_switch, registers.data());
  for (std::size_t at = 0; at < registers.size(); ++at) {
    require(registers[at] == pattern(at), "on side %d, %s held %#zx before and holds %#zx after",
            side, callee_saved[at], pattern(at), std::size_t{registers[at]});
  }
}

// It calls nothing, so the compiler may keep `words` below the stack pointer. It keeps nothing in a
// register, so that a fault in the clobber list does not show up here.
template <int side, std::size_t... index>
void switch_in_leaf(void* /*unused*/) {
  volatile long words[sizeof...(index)];
  ((words[index] = 1), ...);
  leave(side);
  parcel = ((words[index] == 1) && ...) ? &parcel : nullptr;
}

void with_red_zone(int side) {
  step("side %d switches in a function that calls no other", side);
  const auto leaf = [side]<std::size_t... index>(std::index_sequence<index...>) {
    return side == 0 ? switch_in_leaf<0, index...> : switch_in_leaf<1, index...>;
  }
  (std::make_index_sequence<16>());
  require(switch_with(leaf, nullptr) != nullptr, "the function's variables were overwritten");
}

// A frame of variable size can be left only by way of the frame pointer.
void with_frame_pointer(int side) {
  step("side %d switches in a function that uses alloca", side);
  auto* bytes = static_cast<volatile char*>(alloca(64 + 32 * side));
  bytes[0] = 1;
  void* volatile before = __builtin_frame_address(0);
  leave(side);
  require(__builtin_frame_address(0) == before && bytes[0] == 1, "the frame pointer has changed");
}

constexpr std::size_t many = 34;
struct Numbers {
  volatile long integers[many];
  volatile double doubles[many];
  volatile long double extended;
};

// The compiler keeps one of these in each register that it believes the switch spares.
template <std::size_t... index>
[[gnu::noinline]] void carry(int side, const Numbers& in, Numbers& out,
                             std::index_sequence<index...> /*all*/) {
  const long integers[] = {in.integers[index]...};
  const double doubles[] = {in.doubles[index]...};
  const long double extended = in.extended;
  leave(side);
  ((out.integers[index] = integers[index]), ...);
  ((out.doubles[index] = doubles[index]), ...);
  out.extended = extended;
}

void with_live_values(int side) {
  Numbers in{};
  Numbers out{};
  for (std::size_t at = 0; at < many; ++at) {
    in.integers[at] = static_cast<long>(1000 * side + at);
    in.doubles[at] = static_cast<double>(in.integers[at]);
  }
  in.extended = side;
  step("side %d keeps %zu integers and %zu doubles alive across a switch", side, many, many);
  carry(side, in, out, std::make_index_sequence<many>());
  for (std::size_t at = 0; at < many; ++at) {
    require(out.integers[at] == in.integers[at],
            "an integer has changed: a general register is not declared destroyed");
    require(out.doubles[at] == in.doubles[at],
            "a double has changed: a vector register is not declared destroyed");
  }
  require(out.extended == in.extended, "a long double has changed: see where this CPU keeps one");
}

int last_writer = 0;

void with_memory(int side) {
  step("side %d writes its number to a global, and switches", side);
  last_writer = side;
  leave(side);
  require(last_writer == 1 - side, "it does not see the other side's write: memory changes too");
}

}  // namespace

int main(int argc, char** argv) {
  return course::check(
      argc, argv,
      {{"it goes there and back, with a value each way", values},
       {"every callee-saved register is kept", [] { on_both_sides(with_patterns); }},
       {"the frame pointer is kept", [] { on_both_sides(with_frame_pointer); }},
       {"nothing is written below the stack pointer", [] { on_both_sides(with_red_zone); }},
       {"values in any register survive an inlined switch",
        [] { on_both_sides(with_live_values); }},
       {"the compiler knows that memory changes", [] { on_both_sides(with_memory); }}});
}
