// How many system calls a request costs, with and without the descriptor's record.
//
// One client sends a message and waits for its echo, a thousand times. It lives on the same thread,
// between the loop's turns, so the counts are the same on every run.
#include "../../02-state-machine/steps/echo_machine.hpp"
#include "../../02-state-machine/steps/non_blocking_stream.hpp"
#include "counting_poller.hpp"
#include "watched_stream.hpp"

#include <common/table.hpp>

namespace {

using namespace book;

constexpr int requests = 1000;

// Counts the reads and writes that reach the kernel.
template <class Stream>
struct CountingStream {
  Transfer try_read(std::span<std::byte> buffer) {
    const IoRecord* record = IoRecord::find(stream.socket().get());
    if (!std::is_same_v<Stream, WatchedStream> || !record->drained(Direction::read)) ++reads;
    return stream.try_read(buffer);
  }
  Transfer try_write(std::span<const std::byte> bytes) {
    ++writes;
    return stream.try_write(bytes);
  }

  Stream stream;
  long reads = 0;
  long writes = 0;
};

void wait_for_data(Job& job, NonBlockingStream<>& stream) {
  job.wait_for(stream.socket().get(), EPOLLIN);
}
void wait_for_data(Job& job, WatchedStream& stream) {
  job.wait_for(stream.socket(), Direction::read);
}

template <class Stream>
std::vector<std::string> count_calls(const char* name) {
  SocketPair pair;
  CountingStream<Stream> counted{Stream(std::move(pair.near))};
  EchoMachine<CountingStream<Stream>&> machine(counted);
  const Clock clock;
  CountingPoller poller;
  Loop loop(clock, poller);
  Job server([&](Job& job) {
    machine.resume() == Next::readable ? wait_for_data(job, counted.stream) : job.finish();
  });
  loop.schedule(server);
  loop.turn();
  for (int request = 0; request < requests; ++request) {
    pair.send("ping");
    loop.turn();
    std::array<char, 4> echo{};
    if (::recv(pair.far.get(), echo.data(), echo.size(), 0) != 4) fatal("the echo did not come");
  }
  return {name, common::format_count(counted.reads), common::format_count(counted.writes),
          common::format_count(poller.watches), common::format_count(poller.waits)};
}

}  // namespace

int main() {
  common::Table table({"for 1,000 requests", "recv", "send", "epoll_ctl", "epoll_wait"});
  table.add_row(count_calls<NonBlockingStream<>>("ask every time"));
  table.add_row(count_calls<WatchedStream>("remember"));
  table.print();
}
