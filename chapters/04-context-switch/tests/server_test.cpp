// The chapter's program, on both of its switches.
#include "steps/switches.hpp"

#include <common/child.hpp>
#include <common/client.hpp>
#include <common/echo_suite.hpp>
#include <common/machine.hpp>

#include <doctest/doctest.h>

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

namespace {

const std::string program = "04-context-switch";

}  // namespace

TEST_CASE("the server") { common::check_echo_server({.program = program, .event_loop = true}); }

TEST_CASE("the server on ucontext keeps its other options") {
  common::ServerProcess server(
      common::serve_command(program, {"--backend", "ucontext", "--idle-timeout", "50"}));
  CHECK(common::Client(server.port()).receive_all().empty());
  CHECK(server.stop(SIGTERM).succeeded());

  common::ServerProcess patient(common::serve_command(program, {"--backend", "ucontext"}));
  const common::Client first(patient.port());
  const common::Client second(patient.port());
  CHECK(second.echo("two") == "two");
  CHECK(first.echo("one") == "one");
  CHECK(patient.stop(SIGINT).succeeded());
}

TEST_CASE("the demonstration runs on the switch that was asked for") {
  const auto result =
      common::run_command(common::built_program(program, {"--backend", "ucontext"}));
  INFO(result.output);
  CHECK(result.succeeded());
  CHECK(result.printed("on the ucontext switch"));
}

TEST_CASE("a back end that is not there is named") {
  const auto result = common::run_command(
      common::serve_command(program, {"--backend", book::ships_assembly ? "threads" : "assembly"}));
  INFO(result.output);
  CHECK(result.exit_code == 2);
  CHECK(result.printed("--backend"));
}

TEST_CASE("a missing second build is explained") {
  if (!book::ships_assembly) {
    MESSAGE("skipped: this build has one back end");
    return;
  }
  const std::string original = common::built_program(program).back();
  const std::string alone = original + "-alone-" + std::to_string(::getpid());
  REQUIRE(::link(original.c_str(), alone.c_str()) == 0);
  const auto result = common::run_command(common::serve_command(alone, {"--backend", "ucontext"}));
  ::unlink(alone.c_str());
  INFO(result.output);
  CHECK(result.exit_code == 1);
  CHECK(result.printed("make steps-04"));
}

TEST_CASE("out of room for stacks, the server refuses newcomers and serves the rest") {
  if (common::instrumented()) {
    MESSAGE("skipped: this build needs a large address space");
    return;
  }
  common::ServerProcess server(common::serve_command(program),
                               {.prepare = [] { common::set_limit(RLIMIT_AS, 32 << 20); }});
  std::vector<common::Client> clients;
  while (clients.size() < 300) clients.emplace_back(server.port());
  REQUIRE_MESSAGE(server.wait_for_line("ulimit -v"), server.output());
  CHECK(clients.back().receive_all().empty());
  CHECK(clients.front().echo("still here") == "still here");
  CHECK(server.stop(SIGTERM).succeeded());
}
