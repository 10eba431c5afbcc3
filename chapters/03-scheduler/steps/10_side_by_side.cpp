// A C++20 coroutine talks to chapter 02's hand-written machine, and one loop runs them both.
#include "../../02-state-machine/steps/echo_machine.hpp"
#include "coroutine_task.hpp"
#include "watched_stream.hpp"

#include <cstdio>
#include <string_view>

namespace {

using namespace book;
using namespace std::chrono_literals;

CoroutineTask client(WatchedStream& stream) {
  constexpr std::array<std::string_view, 2> words{"hello", "again"};
  for (const std::string_view word : words) {
    std::printf("coroutine: sends %s\n", word.data());
    stream.try_write(std::as_bytes(std::span(word)));

    std::array<char, 16> reply{};
    while (stream.try_read(std::as_writable_bytes(std::span(reply))) == would_block) {
      co_await readable(stream.socket());
    }
    std::printf("coroutine: gets %s, and pauses\n", reply.data());
    co_await pause_for(10ms);
  }
  std::puts("coroutine: closes");
  stream.socket().close();
}

}  // namespace

int main() {
  const Clock clock;
  EpollPoller poller;
  Loop loop(clock, poller);
  SocketPair pair;
  WatchedStream client_end(std::move(pair.far));
  EchoMachine<WatchedStream> machine(WatchedStream(std::move(pair.near)));

  Job server([&](Job& job) {
    const Next next = machine.resume();
    std::printf("machine:   returns %s\n", name_of(next).data());
    next == Next::done ? job.finish() : job.wait_for(machine.stream().socket(), Direction::read);
  });
  loop.schedule(server);
  loop.schedule(client(client_end).task);
  loop.run();
}
