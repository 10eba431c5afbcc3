// What is on a stack that has never run, and on one that is suspended.
#include "switches.hpp"

#include <cstdio>

#ifdef BOOK_HAS_ASSEMBLY

#include <cinttypes>
#include <cstdint>
#include <cstring>

namespace {

book::HeapStack stack;
book::PushContext main_context;
book::PushContext other_context;

void entry(void* greeting) {
  std::printf("\nentry() runs, and was handed \"%s\".\n", static_cast<const char*>(greeting));
  for (;;) book::PushRet::switch_to(other_context, main_context, nullptr);
}

// Shows the words from the top of the stack down to the saved stack pointer.
void dump() {
  const auto start = reinterpret_cast<std::uintptr_t>(entry);
  for (std::byte* at = stack.top() - 8; at >= other_context.stack_pointer; at -= 8) {
    std::uintptr_t word = 0;
    std::memcpy(&word, at, sizeof word);
    std::printf("  top - %-3td  %16" PRIxPTR, stack.top() - at, word);
    if (at == other_context.stack_pointer + offsetof(book::SwitchFrame, resume_at)) {
      std::printf("  goes on at entry + %" PRIuPTR, word - start);
    }
    std::puts(at == other_context.stack_pointer ? "  <- stack_pointer" : "");
  }
}

}  // namespace

int main() {
  book::forge_frame(other_context, stack.top(), entry);
  std::puts("As forged:");
  dump();

  static char greeting[] = "hello";  // NOLINT(modernize-avoid-c-arrays)
  book::PushRet::switch_to(main_context, other_context, greeting);
  std::puts("\nAs the switch left it:");
  dump();
}

#else

int main() { std::puts("Skipped: there is assembly only for x86-64 and AArch64."); }

#endif
