#include <doctest/doctest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <thread>

#include <common/child.hpp>
#include <common/counters.hpp>
#include <common/machine.hpp>
#include <common/process.hpp>

using namespace common;

namespace {

// The compiler may drop an allocation that nothing can see.
void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

struct alignas(128) Aligned {
  std::array<char, 128> bytes;
};

}  // namespace

TEST_CASE("allocations of every form are counted" * doctest::skip(under_valgrind())) {
  const AllocationCounter counter;
  const std::size_t at_first = counter.count();
  keep(std::make_unique<long>().get());
  keep(std::unique_ptr<char[]>(new char[100]).get());
  keep(std::make_unique<Aligned>().get());
  const std::size_t count = counter.count();
  const std::size_t bytes = counter.bytes();
  CHECK(at_first == 0);
  CHECK(count == 3);
  CHECK(bytes == sizeof(long) + 100 + 128);
}

TEST_CASE("system calls are counted inside the window, on every thread") {
  const auto calls = count_system_calls([] {
    syscall(SYS_getppid);
    {
      const SystemCallWindow window;
      for (int turn = 0; turn < 5; ++turn) syscall(SYS_getppid);
      std::thread([] { syscall(SYS_getppid); }).join();
    }
    syscall(SYS_getppid);
  });
  if (!calls) {
    MESSAGE("skipped: ptrace is not available");
    return;
  }
  CHECK(calls->of(SYS_getppid) == 6);
  CHECK(calls->total() > 6);
  CHECK(count_system_calls([] { const SystemCallWindow window; })->total() == 0);
  CHECK_THROWS_WITH(count_system_calls([] {}), doctest::Contains("no SystemCallWindow"));
  CHECK_THROWS_WITH(count_system_calls([] { _exit(4); }), doctest::Contains("status 4"));
}

TEST_CASE("memory is reserved when mapped and resident when touched" *
          doctest::skip(instrumented())) {
  constexpr std::int64_t size = 32 << 20;
  const MemoryUse before = memory_use();
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  const MemoryUse mapped = memory_use() - before;
  std::memset(memory, 1, size);
  const MemoryUse touched = memory_use(getpid()) - before;
  munmap(memory, size);
  CHECK(mapped.reserved >= size);
  CHECK(mapped.resident < size / 4);
  CHECK(touched.resident >= size);
}

TEST_CASE("work takes processor time, and sleeping is a voluntary switch") {
  for (const pid_t pid : {0, getpid()}) {
    const CpuUse before = cpu_use(pid);
    const auto until = thread_cpu_time() + std::chrono::milliseconds(5);
    while (thread_cpu_time() < until) {
    }
    for (int turn = 0; turn < 10; ++turn) usleep(2000);
    const CpuUse used = cpu_use(pid) - before;
    CHECK(used.time.count() >= 4'000'000);
    CHECK(used.voluntary_switches > 0);
  }
}

TEST_CASE("a count is lowered to the tightest limit, which is named") {
  CHECK(how_many_fit(3, {.bytes = 1, .descriptors = 1, .mappings = 1, .threads = 1}).value == 3);
  CHECK(how_many_fit(3, {.bytes = 1}).name.empty());
  CHECK(how_many_fit(3, {.bytes = std::size_t{1} << 50}).value == 0);
  CHECK(how_many_fit(SIZE_MAX, {.mappings = 2}).name == "vm.max_map_count");
  const ChildResult result = run_in_child([] {
    set_limit(RLIMIT_NOFILE, 100);
    const Limit fit = how_many_fit(1000, {.descriptors = 2});
    std::printf("%s %d", fit.name.c_str(), static_cast<int>(fit.value > 20 && fit.value < 50));
  });
  CHECK(result.output == "ulimit -n 1");
}

TEST_CASE("a pin lasts as long as its owner") {
  const std::vector<int> cpus = allowed_cpus();
  {
    const CpuPin pin(cpus.back());
    CHECK((allowed_cpus() == std::vector{cpus.back()}));
  }
  CHECK((allowed_cpus() == cpus));
}

TEST_CASE("the seed is printed, and can be chosen") {
  const auto result = run_in_child([] { _exit(static_cast<int>(test_seed())); },
                                   {.environment = {"COROBOOK_SEED=42"}});
  CHECK(result.exit_code == 42);
  CHECK(result.output == "COROBOOK_SEED=42\n");
}
