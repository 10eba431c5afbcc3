// The C++ side of the switches in push_switch_x86_64.S and push_switch_aarch64.S.
#pragma once

#if defined(__x86_64__) || defined(__aarch64__)
#define BOOK_HAS_ASSEMBLY

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

namespace book {

// What a switch leaves on a stack, from the stack pointer upwards.
#if defined(__x86_64__)
struct SwitchFrame {
  std::array<std::uint64_t, 6> registers{};  // r15, r14, r13, r12, rbx, rbp
  void (*resume_at)(void*) = nullptr;        // What `ret` pops.
  void* caller = nullptr;  // In a first frame only: the return address of the entry function.
};
#else
struct SwitchFrame {
  std::array<std::uint64_t, 19> registers{};  // d8 to d15, x19 to x29
  void (*resume_at)(void*) = nullptr;         // x30
};
#endif
static_assert(sizeof(SwitchFrame) % 16 == 0);

struct PushContext {
  std::byte* stack_pointer = nullptr;
};

extern "C" void* book_switch_ret(PushContext* from, PushContext* to, void* value);
extern "C" void* book_switch_jmp(PushContext* from, PushContext* to, void* value);

// Makes the stack look as if it had called a switch from just before `entry`.
inline void forge_frame(PushContext& context, std::byte* top, void (*entry)(void*)) {
  context.stack_pointer = top - sizeof(SwitchFrame);
  new (context.stack_pointer) SwitchFrame{.resume_at = entry};
}

template <auto Routine>
struct PushSwitch {
  using Context = PushContext;

  static void prepare(Context& context, std::byte* /*low*/, std::byte* top, void (*entry)(void*)) {
    forge_frame(context, top, entry);
  }
  [[gnu::always_inline]] static void* switch_to(Context& from, Context& to, void* value) {
    return Routine(&from, &to, value);
  }
};

using PushRet = PushSwitch<book_switch_ret>;
using PushJmp = PushSwitch<book_switch_jmp>;

}  // namespace book

#endif
