/// @file
/// What this machine and this build can bear: limits, slow-downs and processors.
#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#if defined(__has_feature)
#define COMMON_HAS_FEATURE(name) __has_feature(name)
#else
#define COMMON_HAS_FEATURE(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || COMMON_HAS_FEATURE(address_sanitizer)
#define COMMON_ASAN 1
#else
#define COMMON_ASAN 0
#endif
#if defined(__SANITIZE_THREAD__) || COMMON_HAS_FEATURE(thread_sanitizer)
#define COMMON_TSAN 1
#else
#define COMMON_TSAN 0
#endif

namespace common {

inline constexpr bool under_asan = COMMON_ASAN != 0;
inline constexpr bool under_tsan = COMMON_TSAN != 0;
inline constexpr bool under_sanitizer = under_asan || under_tsan;
/// Whether this is a cross build that runs under qemu-user.
bool under_emulation() noexcept;
bool under_valgrind() noexcept;
/// Whether any of those holds, so that readings of time and memory are not the program's own.
bool instrumented() noexcept;

/// `count`, or a tenth of it under ASan or emulation and a fiftieth under TSan or Valgrind.
/// Never less than 1.
std::size_t scaled(std::size_t count) noexcept;

/// The seed for a random test: COROBOOK_SEED if that is set, otherwise `usual`. Prints it.
std::uint64_t test_seed(std::uint64_t usual = 1);

/// A limit of the system, and the name to look it up by.
struct Limit {
  std::size_t value;
  std::string name;  ///< Such as "vm.max_map_count" or "ulimit -n".
};

Limit descriptor_limit();
Limit mapping_limit();
/// The tightest of `ulimit -u`, the kernel's limits and the control group's.
Limit thread_limit();
/// The bytes of memory that are still available, on the machine and in the control group.
Limit memory_limit();
std::size_t page_size() noexcept;

/// Raises the soft limit on descriptors to the hard one.
void raise_descriptor_limit() noexcept;
/// Sets the soft and the hard limit on a resource such as RLIMIT_NOFILE. For use in a child.
void set_limit(int resource, std::size_t value);

/// What one thread, fiber or connection takes.
struct Cost {
  std::size_t bytes = 0;
  std::size_t descriptors = 0;
  std::size_t mappings = 0;
  std::size_t threads = 0;
};

/// How many of `wanted` things fit, leaving half of the memory and of the threads to others.
/// The name is that of the limit which lowered the number, and is empty if they all fit.
Limit how_many_fit(std::size_t wanted, const Cost& each);

/// The processors that the calling thread may run on.
std::vector<int> allowed_cpus();
/// Confines the calling thread, and the threads and processes that it starts, to one processor.
void pin_to_cpu(int cpu);

/// Pins the calling thread for as long as it lives.
class CpuPin {
 public:
  explicit CpuPin(int cpu);
  CpuPin(const CpuPin&) = delete;
  CpuPin& operator=(const CpuPin&) = delete;
  ~CpuPin();

 private:
  cpu_set_t before_{};
};

}  // namespace common
