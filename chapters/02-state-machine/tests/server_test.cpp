// The poll() server, over real sockets.

#include "steps/poll_server.hpp"

#include <common/child.hpp>
#include <common/client.hpp>
#include <common/echo_suite.hpp>
#include <common/machine.hpp>

#include <doctest/doctest.h>
#include <sys/resource.h>

#include <cstddef>
#include <string>
#include <vector>

TEST_CASE("the poll server echoes") { common::check_echo_server({.program = "02-state-machine"}); }

TEST_CASE("removing connections leaves each of the others with its own machine") {
  using namespace corobook::detail;
  const Descriptor listener = listen_on("127.0.0.1", 0, Blocking::no);
  book::PollServer server(listener.get(), -1);
  std::vector<common::Client> clients;
  while (clients.size() < 9) clients.emplace_back(Address::of_socket(listener.get()).port());
  while (server.connections() < 9) server.turn();

  for (std::size_t i = 0; i < 9; i += 2) clients[i].close();  // The first and the last among them.
  while (server.connections() > 4) server.turn();

  for (std::size_t i = 1; i < 9; i += 2) {
    clients[i].send(std::to_string(i));
    server.turn();
    CHECK(clients[i].receive(1) == std::to_string(i));
  }
}

TEST_CASE("the demonstration scales down to the descriptor limit, and names it") {
  const auto result =
      common::run_command(common::built_program("02-state-machine"),
                          {.prepare = [] { common::set_limit(RLIMIT_NOFILE, 64); }});
  INFO(result.output);
  CHECK(result.succeeded());
  CHECK(result.printed("Stopped early, to stay under ulimit -n."));
}
