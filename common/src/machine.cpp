#include <common/machine.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <common/options.hpp>
#include <common/process.hpp>

#include "check.hpp"
#include "proc_files.hpp"

namespace common {
namespace {

constexpr std::size_t unlimited = SIZE_MAX;

// A file that is absent, or says "max", sets no limit.
std::size_t number_in_file(const std::string& path) {
  const std::string text = read_proc_file(path);
  char* end = nullptr;
  const std::size_t value = std::strtoull(text.c_str(), &end, 10);
  return end == text.c_str() ? unlimited : value;
}

std::size_t soft_limit(int resource) {
  rlimit limit{};
  check(getrlimit(resource, &limit), "getrlimit");
  return limit.rlim_cur;
}

std::size_t left_of(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

void tighten(Limit& limit, std::size_t value, const std::string& name) {
  if (value < limit.value) limit = {value, name};
}

// The folders of this process's control group and of those above it, whose limits hold as well.
std::vector<std::string> control_groups() {
  const std::string text = "\n" + read_proc_file("/proc/self/cgroup");
  const std::size_t line = text.find("\n0::/");
  std::vector<std::string> folders{"/sys/fs/cgroup"};
  if (line == std::string::npos) return folders;
  std::string path = text.substr(line + 4, text.find('\n', line + 1) - line - 4);
  for (; path.size() > 1; path.resize(path.rfind('/'))) folders.push_back(folders[0] + path);
  return folders;
}

}  // namespace

bool under_valgrind() noexcept {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return preloaded != nullptr && std::strstr(preloaded, "vgpreload") != nullptr;
}

bool instrumented() noexcept { return under_sanitizer || under_emulation() || under_valgrind(); }

std::size_t scaled(std::size_t count) noexcept {
  if (under_tsan || under_valgrind()) return std::max<std::size_t>(count / 50, 1);
  return std::max<std::size_t>(instrumented() ? count / 10 : count, 1);
}

std::uint64_t test_seed(std::uint64_t usual) {
  const char* chosen = std::getenv("COROBOOK_SEED");
  const std::uint64_t seed =
      chosen != nullptr ? parse_number("COROBOOK_SEED", chosen, 0, LONG_MAX) : usual;
  std::printf("COROBOOK_SEED=%s\n", std::to_string(seed).c_str());
  std::fflush(stdout);
  return seed;
}

Limit descriptor_limit() { return {soft_limit(RLIMIT_NOFILE), "ulimit -n"}; }

Limit mapping_limit() { return {number_in_file("/proc/sys/vm/max_map_count"), "vm.max_map_count"}; }

Limit thread_limit() {
  Limit limit{soft_limit(RLIMIT_NPROC), "ulimit -u"};
  tighten(limit, number_in_file("/proc/sys/kernel/threads-max"), "kernel.threads-max");
  tighten(limit, number_in_file("/proc/sys/kernel/pid_max"), "kernel.pid_max");
  for (const std::string& group : control_groups()) {
    tighten(limit, number_in_file(group + "/pids.max"), "the control group's pids.max");
  }
  return limit;
}

Limit memory_limit() {
  Limit limit{static_cast<std::size_t>(proc_field("/proc/meminfo", "MemAvailable")),
              "available memory"};
  for (const std::string& group : control_groups()) {
    const std::size_t most = number_in_file(group + "/memory.max");
    if (most == unlimited) continue;
    // memory.current would count the page cache too, which the kernel gives up on demand.
    const std::size_t used = std::strtoull(
        read_proc_file(group + "/memory.stat").erase(0, std::strlen("anon")).c_str(), nullptr, 10);
    tighten(limit, left_of(most, used), "the control group's memory.max");
  }
  tighten(limit, number_in_file("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
          "the control group's memory.limit_in_bytes");
  return limit;
}

std::size_t page_size() noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

void raise_descriptor_limit() noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void set_limit(int resource, std::size_t value) {
  const rlimit limit{value, value};
  check(setrlimit(resource, &limit), "setrlimit");
}

Limit how_many_fit(std::size_t wanted, const Cost& each) {
  Limit fit{wanted, ""};
  if (each.bytes != 0) {
    const Limit limit = memory_limit();
    tighten(fit, limit.value / 2 / each.bytes, limit.name);
  }
  if (each.threads != 0) {
    const Limit limit = thread_limit();
    tighten(fit, limit.value / 2 / each.threads, limit.name);
  }
  // The margins are for what the program needs besides: its files, its heap, its libraries.
  if (each.descriptors != 0) {
    const Limit limit = descriptor_limit();
    tighten(fit, left_of(limit.value, descriptor_count() + 16) / each.descriptors, limit.name);
  }
  if (each.mappings != 0) {
    const Limit limit = mapping_limit();
    tighten(fit, left_of(limit.value, mapping_count() + 1000) / each.mappings, limit.name);
  }
  return fit;
}

std::vector<int> allowed_cpus() {
  cpu_set_t set;
  check(sched_getaffinity(0, sizeof set, &set), "sched_getaffinity");
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

void pin_to_cpu(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  check(sched_setaffinity(0, sizeof set, &set), "cannot pin a thread to a processor");
}

CpuPin::CpuPin(int cpu) {
  check(sched_getaffinity(0, sizeof before_, &before_), "sched_getaffinity");
  pin_to_cpu(cpu);
}

CpuPin::~CpuPin() { sched_setaffinity(0, sizeof before_, &before_); }

}  // namespace common
