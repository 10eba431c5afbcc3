// Starts threads until it cannot, in a child process whose address space is limited, so that the
// limit which it meets is its own and not the machine's.

#include "crowd.hpp"
#include "thread_memory.hpp"

#include <common/child.hpp>
#include <common/machine.hpp>
#include <common/process.hpp>
#include <common/table.hpp>

#include <sys/resource.h>

#include <cstddef>
#include <cstdio>
#include <system_error>

namespace {

void start_threads_until_refused() {
  constexpr std::size_t allowance = std::size_t{256} << 20;
  const common::MemoryUse before = common::memory_use();
  const std::size_t most = book::threads_that_fit(5'000).value;
  common::set_limit(RLIMIT_AS, static_cast<std::size_t>(before.reserved) + allowance);
  std::printf("the child may reserve 256 MiB more\n");

  book::Crowd crowd;
  try {
    crowd.grow_to(most);
    std::printf("stopped at %zu threads, to stay well under another limit\n", most);
  } catch (const std::system_error& error) {
    const auto resident = static_cast<double>((common::memory_use() - before).resident);
    std::printf("thread %zu cannot start: %s\n", crowd.size() + 1, error.what());
    std::printf("resident memory has grown by %s\n", common::format_bytes(resident).c_str());
  }
}

}  // namespace

int main() {
  if (common::instrumented()) {
    std::printf("skipped: sanitizers and emulators need address space of their own\n");
    return 0;
  }
  const common::ChildResult child = common::run_in_child(start_threads_until_refused);
  std::printf("%s", child.output.c_str());
  return child.succeeded() ? 0 : 1;
}
