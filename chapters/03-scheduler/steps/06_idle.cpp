// Waiting a fifth of a second for a timer, by looking again and again or by sleeping in the kernel.
#include "stackless_task.hpp"

#include <common/process.hpp>
#include <common/table.hpp>

namespace {

using namespace book;
using namespace std::chrono_literals;

std::vector<std::string> wait_for_timer(const char* name, bool may_sleep) {
  const Clock clock;
  EpollPoller poller;
  Loop loop(clock, poller);
  const TimePoint deadline = clock.now() + 200ms;
  Job sleeper([&](Job& job) { job.resumes == 1 ? job.sleep_until(deadline) : job.finish(); });
  loop.schedule(sleeper);

  const Duration before = common::thread_cpu_time();
  while (sleeper.state() != State::done) loop.turn(may_sleep);
  const Duration late = clock.now() - deadline;
  const Duration used = common::thread_cpu_time() - before;
  return {name, common::format_count(static_cast<long long>(loop.turns())),
          common::format_nanoseconds(static_cast<double>(used.count())),
          common::format_nanoseconds(static_cast<double>(late.count()))};
}

}  // namespace

int main() {
  common::Table table({"a wait of 200 ms", "turns", "CPU time", "late by"});
  table.add_row(wait_for_timer("spin", false));
  table.add_row(wait_for_timer("sleep", true));
  table.print();
}
