#include <common/process.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <stdexcept>

#include "check.hpp"
#include "proc_files.hpp"

namespace common {
namespace {

std::int64_t field_in(const std::string& text, const std::string& field) {
  const std::size_t start = ("\n" + text).find("\n" + field + ":");
  if (start == std::string::npos) throw std::runtime_error("/proc does not report " + field);
  char* unit = nullptr;
  const std::int64_t value = std::strtoll(text.c_str() + start + field.size() + 1, &unit, 10);
  return std::string_view(unit).starts_with(" kB") ? value * 1024 : value;
}

std::chrono::nanoseconds read_cpu_clock(clockid_t clock) {
  timespec time{};
  check(clock_gettime(clock, &time), "cannot read a processor clock");
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

MemoryUse operator-(const MemoryUse& after, const MemoryUse& before) noexcept {
  return {after.resident - before.resident, after.reserved - before.reserved,
          after.page_tables - before.page_tables};
}

CpuUse operator-(const CpuUse& after, const CpuUse& before) noexcept {
  return {after.time - before.time, after.voluntary_switches - before.voluntary_switches,
          after.involuntary_switches - before.involuntary_switches};
}

std::int64_t proc_field(const char* path, const char* field) {
  return field_in(read_proc_file(path), field);
}

MemoryUse memory_use(pid_t pid) {
  const std::string status = read_proc_file(proc_path(pid, "status"));
  // VmRSS lags by some pages for each processor. The roll-up walks the page tables, and is exact.
  const std::string exact = read_proc_file(proc_path(pid, "smaps_rollup"));
  return {exact.empty() ? field_in(status, "VmRSS") : field_in(exact, "Rss"),
          field_in(status, "VmSize"), field_in(status, "VmPTE")};
}

CpuUse cpu_use(pid_t pid) {
  if (pid == 0) {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return {read_cpu_clock(CLOCK_PROCESS_CPUTIME_ID), usage.ru_nvcsw, usage.ru_nivcsw};
  }
  clockid_t clock{};
  if (const int error = clock_getcpuclockid(pid, &clock)) {
    throw std::system_error(error, std::generic_category(), "cannot read a process's clock");
  }
  CpuUse use{.time = read_cpu_clock(clock)};
  for (const int thread : numbered_entries(proc_path(pid, "task"))) {
    const auto status =
        read_proc_file(proc_path(pid, "task/" + std::to_string(thread) + "/status"));
    if (status.empty()) continue;  // It has ended since we listed it.
    use.voluntary_switches += field_in(status, "voluntary_ctxt_switches");
    use.involuntary_switches += field_in(status, "nonvoluntary_ctxt_switches");
  }
  return use;
}

std::chrono::nanoseconds thread_cpu_time() { return read_cpu_clock(CLOCK_THREAD_CPUTIME_ID); }

std::int64_t thread_count(pid_t pid) {
  return proc_field(proc_path(pid, "status").c_str(), "Threads");
}

std::int64_t descriptor_count(pid_t pid) {
  const int for_the_listing = pid == 0 ? 1 : 0;
  return std::ssize(numbered_entries(proc_path(pid, "fd"))) - for_the_listing;
}

std::int64_t mapping_count(pid_t pid) {
  const std::string maps = read_proc_file(proc_path(pid, "maps"));
  return std::count(maps.begin(), maps.end(), '\n');
}

}  // namespace common
