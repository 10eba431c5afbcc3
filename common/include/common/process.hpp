/// @file
/// What the kernel says that a process uses. A `pid` of 0 means this process.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>

namespace common {

/// Memory, in bytes. The numbers are signed so that readings can be subtracted.
struct MemoryUse {
  std::int64_t resident = 0;     ///< In RAM now.
  std::int64_t reserved = 0;     ///< Address space, whether touched or not.
  std::int64_t page_tables = 0;  ///< What the kernel spends on mapping it.
};

/// Processor time of all threads, and how often the kernel switched away from them.
struct CpuUse {
  std::chrono::nanoseconds time{};        ///< User and system together.
  std::int64_t voluntary_switches = 0;    ///< A thread blocked.
  std::int64_t involuntary_switches = 0;  ///< A thread was preempted.

  [[nodiscard]] std::int64_t switches() const noexcept {
    return voluntary_switches + involuntary_switches;
  }
};

MemoryUse operator-(const MemoryUse& after, const MemoryUse& before) noexcept;
CpuUse operator-(const CpuUse& after, const CpuUse& before) noexcept;

MemoryUse memory_use(pid_t pid = 0);
/// For another process, the switches are those of the threads that are still alive.
CpuUse cpu_use(pid_t pid = 0);
/// The processor time of the calling thread alone.
std::chrono::nanoseconds thread_cpu_time();

std::int64_t thread_count(pid_t pid = 0);
std::int64_t descriptor_count(pid_t pid = 0);
std::int64_t mapping_count(pid_t pid = 0);

/// The number after `field:` in a file such as /proc/meminfo, in bytes if the file says kB.
std::int64_t proc_field(const char* path, const char* field);

}  // namespace common
