// A task waits for data with a deadline, and both come while the loop is busy elsewhere.
#include "watched_stream.hpp"

#include <cstdio>

namespace {

using namespace book;
using namespace std::chrono_literals;

void race(const char* name, void (*take_turn)(Loop&)) {
  ManualClock clock;
  EpollPoller poller;
  Loop loop(clock, poller);
  SocketPair pair;
  WatchedStream stream(std::move(pair.near));
  std::array<std::byte, 16> buffer{};
  Job reader([&](Job& job) {
    if (job.outcome == Outcome::timed_out || stream.try_read(buffer)) return job.finish();
    job.wait_for(stream.socket(), Direction::read, clock.now() + 10ms);
  });
  loop.schedule(reader);
  loop.turn();

  clock.advance(9ms);
  pair.send("in time");
  clock.advance(2ms);
  const Loop::Scope scope(loop);
  take_turn(loop);

  std::printf("%-19s %ld wake-up, %s\n", name, reader.resumes - 1,
              reader.outcome == Outcome::ready ? "with the data" : "timed out, the data unread");
}

}  // namespace

int main() {
  std::puts("The data comes at 9 ms, the deadline is 10 ms, and the loop looks at 11 ms.\n");
  race("timers first:", [](Loop& loop) {
    loop.collect();
    loop.poll(false);
    loop.run_ready();
  });
  race("descriptors first:", [](Loop& loop) {
    loop.poll(false);
    loop.collect();
    loop.run_ready();
  });
}
