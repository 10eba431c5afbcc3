// Watches the stack pointer move as calls nest.
#include <cstdint>
#include <cstdio>

long add(long first, long second);
long measure_and_add(long value, long extra);

[[gnu::always_inline]] inline std::uintptr_t stack_pointer() {
  std::uintptr_t value = 0;
#if defined(__x86_64__)
  asm volatile("movq %%rsp, %0" : "=r"(value));
#elif defined(__aarch64__)
  asm volatile("mov %0, sp" : "=r"(value));
#else
  value = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
#endif
  return value;
}

long measure(long value) {
  std::printf("in measure the stack pointer is %#zx\n", stack_pointer());
  return value;
}

int main() {
  std::printf("in main    the stack pointer is %#zx\n", stack_pointer());
  return measure_and_add(1, 2) == add(1, 2) ? 0 : 1;
}
