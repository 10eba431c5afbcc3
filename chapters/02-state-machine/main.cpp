// Chapter 02's program: the echo server as state machines under one poll() loop.

#include "steps/frame_sizes.hpp"
#include "steps/poll_server.hpp"

#include <common/client.hpp>
#include <common/machine.hpp>
#include <common/process.hpp>
#include <common/program.hpp>
#include <common/table.hpp>
#include <corobook/detail/socket.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <stdexcept>
#include <vector>

namespace {

using namespace corobook::detail;

void serve(const common::ServeOptions& options, const common::StopSignal& stop) {
  const Descriptor listener = listen_on("127.0.0.1", options.port, Blocking::no);
  common::announce_listening(Address::of_socket(listener.get()).port());
  book::PollServer(listener.get(), stop.descriptor()).run();
}

// This thread plays the client too: it sends, gives the server a turn, and collects the answer.
double nanoseconds_per_request(book::PollServer& server, const common::Client& client) {
  constexpr int requests = 200;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < requests; ++i) {
    client.send("?");
    server.turn();
    if (client.receive(1) != "?") throw std::runtime_error("the echo differs from the request");
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / requests;
}

void print_cost_by_connection_count() {
  const common::Limit most =
      common::how_many_fit(common::scaled(4'000), {.bytes = 16'384, .descriptors = 2});
  const Descriptor listener = listen_on("127.0.0.1", 0, Blocking::no);
  const auto port = Address::of_socket(listener.get()).port();
  book::PollServer server(listener.get(), -1);
  std::vector<common::Client> clients;
  common::Table table({"connections", "threads", "one request"});
  for (std::size_t count = 4; clients.size() < most.value; count *= 10) {
    while (clients.size() < std::min(count, most.value)) {
      clients.emplace_back(port);
      if (clients.size() % 64 == 0) server.turn();  // Keeps the listener's queue short.
    }
    while (server.connections() < clients.size()) server.turn();
    table.add_row({common::format_count(static_cast<long long>(server.connections())),
                   common::format_count(common::thread_count()),
                   common::format_nanoseconds(nanoseconds_per_request(server, clients.front()))});
  }
  table.print();
  if (!most.name.empty()) std::printf("Stopped early, to stay under %s.\n", most.name.c_str());
}

void demonstrate() {
  std::printf(
      "1. A waiting connection needs a frame and no thread. Each of these holds the same\n"
      "   4,096-byte buffer; the rest is what it takes to remember where to go on.\n\n");
  const book::FrameSizes sizes;
  common::Table table({"written with", "bytes"});
  table.add_row({"a switch, by hand", common::format_count(static_cast<long long>(sizes.machine))});
  table.add_row({"a macro", common::format_count(static_cast<long long>(sizes.macro))});
  table.add_row({"co_await", common::format_count(static_cast<long long>(sizes.coroutine))});
  table.print();

  std::printf(
      "\n2. One client talks over a real socket while all the others stay quiet. They no longer\n"
      "   stall it, but poll() looks at every one of them on every turn.\n\n");
  std::fflush(stdout);
  print_cost_by_connection_count();
  std::printf("\nRun with `serve` to start the server itself.\n");
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program(
      argc, argv,
      {.summary = "An echo server with a hand-written state machine for each connection.",
       .demonstrate = demonstrate,
       .serve = serve});
}
