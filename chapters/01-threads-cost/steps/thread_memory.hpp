// What threads take from the process and from the kernel, and how many of them can be afforded.
#pragma once

#include "crowd.hpp"

#include <common/machine.hpp>
#include <common/process.hpp>
#include <common/table.hpp>

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>

namespace book {

// How much address space a std::thread gets for its stack.
inline std::size_t default_stack_size() {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  std::size_t size = 0;
  ::pthread_attr_getstacksize(&attributes, &size);
  ::pthread_attr_destroy(&attributes);
  return size;
}

// All the threads of all programs. The fourth field of /proc/loadavg is "runnable/existing".
inline std::size_t threads_on_the_machine() {
  std::ifstream file("/proc/loadavg");
  std::size_t count = 0;
  file.ignore(100, '/') >> count;
  return count;
}

// How many of `wanted` threads can be started while leaving plenty for the rest of the machine,
// and the limit that lowered the number, if one did.
inline common::Limit threads_that_fit(std::size_t wanted, std::size_t bytes_each = 0) {
  const std::size_t overhead = common::instrumented() ? 1024 * 1024 : 64 * 1024;
  common::Limit fit =
      common::how_many_fit(wanted, {.bytes = overhead + bytes_each, .mappings = 2, .threads = 1});
  if (const common::Limit limit = common::thread_limit(); limit.name.starts_with("kernel.")) {
    const std::size_t unused = limit.value - std::min(limit.value, threads_on_the_machine());
    if (unused / 2 < fit.value) fit = {unused / 2, limit.name};
  }
  rlimit space{};
  if (::getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
    const std::size_t stacks = space.rlim_cur / 2 / (default_stack_size() + bytes_each);
    if (stacks < fit.value) fit = {stacks, "ulimit -v"};
  }
  return fit;
}

// In bytes. The kernel counts its stacks only for the whole machine, so other programs that start
// or end threads disturb that reading.
struct ThreadMemory {
  common::MemoryUse process;
  std::int64_t kernel_stacks = 0;

  static ThreadMemory now() {
    return {common::memory_use(), common::proc_field("/proc/meminfo", "KernelStack")};
  }

  ThreadMemory operator-(const ThreadMemory& before) const {
    return {process - before.process, kernel_stacks - before.kernel_stacks};
  }
};

// Grows a crowd tenfold at a time, and prints what it takes. Gives the last reading.
inline ThreadMemory print_memory_by_thread_count() {
  const std::size_t wanted = common::scaled(10'000);
  const common::Limit most = threads_that_fit(wanted);
  const auto bytes = [](std::int64_t n) { return common::format_bytes(static_cast<double>(n)); };
  common::Table table({"threads", "address space", "resident", "page tables", "kernel stacks"});
  const ThreadMemory before = ThreadMemory::now();
  ThreadMemory added;
  Crowd crowd;
  for (std::size_t count = 100; crowd.size() < most.value; count *= 10) {
    crowd.grow_to(std::min(count, most.value));
    added = ThreadMemory::now() - before;
    table.add_row({common::format_count(static_cast<long long>(crowd.size())),
                   bytes(added.process.reserved), bytes(added.process.resident),
                   bytes(added.process.page_tables), bytes(added.kernel_stacks)});
  }
  table.print();
  if (most.value < wanted)
    std::printf("Stopped early, to stay well under %s.\n", most.name.c_str());
  return added;
}

}  // namespace book
