// A thread's stack is reserved all at once, and becomes memory a page at a time.

#include <common/machine.hpp>
#include <common/table.hpp>

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <thread>
#include <vector>

namespace {

struct Stack {
  void* lowest = nullptr;
  std::size_t size = 0;
};

Stack stack_of_this_thread() {
  pthread_attr_t attributes;
  ::pthread_getattr_np(::pthread_self(), &attributes);
  Stack stack;
  ::pthread_attr_getstack(&attributes, &stack.lowest, &stack.size);
  ::pthread_attr_destroy(&attributes);
  return stack;
}

// mincore() sets the low bit of one byte for each page that is in memory.
std::size_t resident_bytes(Stack stack) {
  std::vector<unsigned char> pages(stack.size / common::page_size() + 1);
  ::mincore(stack.lowest, stack.size, pages.data());
  const auto count = std::count_if(pages.begin(), pages.end(), [](int page) { return page & 1; });
  return static_cast<std::size_t>(count) * common::page_size();
}

[[gnu::noinline]] void use_256_kib_of_stack() {
  std::array<char, std::size_t{256} * 1024> local{};
  asm volatile("" : : "r"(local.data()) : "memory");  // Or the compiler would drop the array.
}

void row(const char* what, std::size_t bytes) {
  std::printf("%-42s %9s\n", what, common::format_bytes(static_cast<double>(bytes)).c_str());
}

}  // namespace

int main() {
  std::thread([] {
    const Stack stack = stack_of_this_thread();
    const std::size_t at_first = resident_bytes(stack);
    row("reserved", stack.size);
    row("resident at first", at_first);
    if (stack.size < std::size_t{512} * 1024) {
      std::printf("ulimit -s leaves no room for a deep call\n");
      return;
    }
    use_256_kib_of_stack();
    row("resident after a 256 KiB call has returned", resident_bytes(stack));
  }).join();
}
