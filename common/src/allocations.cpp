// A sanitizer must keep its own operator new, or it would miss a mismatched delete, so there we
// ask it to call us. Otherwise we replace the operators that all other forms of new go through.
#include <atomic>
#include <cstdlib>
#include <new>

#include <common/counters.hpp>
#include <common/machine.hpp>

namespace {

std::atomic<int> live_counters{0};
std::atomic<std::size_t> allocations_seen{0};
std::atomic<std::size_t> bytes_seen{0};

// With no counter alive nothing is written, so threads that allocate don't fight over a cache line.
void note_allocation(std::size_t size) noexcept {
  if (live_counters.load(std::memory_order_relaxed) == 0) return;
  allocations_seen.fetch_add(1, std::memory_order_relaxed);
  bytes_seen.fetch_add(size, std::memory_order_relaxed);
}

}  // namespace

#if COMMON_ASAN || COMMON_TSAN

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*,
                                                                  std::size_t),
                                                         void (*)(const volatile void*));

[[maybe_unused]] static const int hooks_installed = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void*, std::size_t size) { note_allocation(size); },
    [](const volatile void*) {});

#else

// They are weak, so that a program can still have operators of its own.
[[gnu::weak]] void* operator new(std::size_t size) {
  note_allocation(size);
  if (void* memory = std::malloc(size != 0 ? size : 1)) return memory;
  throw std::bad_alloc();
}

[[gnu::weak]] void* operator new(std::size_t size, std::align_val_t alignment) {
  note_allocation(size);
  const auto unit = static_cast<std::size_t>(alignment);
  void* memory = nullptr;
  if (posix_memalign(&memory, unit < sizeof memory ? sizeof memory : unit, size) == 0)
    return memory;
  throw std::bad_alloc();
}

[[gnu::weak]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::weak]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
[[gnu::weak]] void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
[[gnu::weak]] void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  std::free(memory);
}

#endif

namespace common {

AllocationCounter::AllocationCounter() noexcept
    : count_before_(allocations_seen), bytes_before_(bytes_seen) {
  ++live_counters;
}

AllocationCounter::~AllocationCounter() { --live_counters; }

std::size_t AllocationCounter::count() const noexcept { return allocations_seen - count_before_; }

std::size_t AllocationCounter::bytes() const noexcept { return bytes_seen - bytes_before_; }

}  // namespace common
