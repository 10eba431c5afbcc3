// The two loops that you would write first, and the one between them.
#include "three_loops.hpp"

#include <common/table.hpp>

#include <cstdio>

int main() {
  constexpr long resumes = 100'000;
  std::printf("Two tasks yield, for %s resumes in all. A message arrives during the first.\n\n",
              common::format_count(resumes).c_str());
  common::Table table({"loop", "calls of epoll_wait", "resumes before it is noticed"});
  const auto add = [&](const char* name, long budget) {
    const book::LoopReport report = book::run_fixed_loop(budget, resumes);
    table.add_row({name, common::format_count(report.polls), common::format_count(report.delay)});
  };
  add("poll after every resume", book::poll_every_time);
  add("drain the queue first", book::drain_first);
  add("poll after 64 resumes", book::poll_every_64);
  table.print();
}
