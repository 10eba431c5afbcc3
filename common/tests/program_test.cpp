#include <doctest/doctest.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include <common/child.hpp>
#include <common/program.hpp>
#include <common/table.hpp>

using namespace common;

namespace {

void serve_nothing(const ServeOptions& options, const StopSignal& stop) {
  std::printf("idle %lld workers %u stopped %d\n",
              static_cast<long long>(options.idle_timeout.count()), options.workers,
              static_cast<int>(stop.requested()));
  announce_listening(options.port);
  pollfd watched{stop.descriptor(), POLLIN, 0};
  poll(&watched, 1, -1);
  std::printf("stopped %d\n", static_cast<int>(stop.requested()));
}

[[noreturn]] void sample_main(CommandLine words, bool takes_workers = true) {
  bool fixed = false;
  std::string backend = "assembly";
  const auto show = [&](const std::vector<std::string>& operands) {
    if (operands[0] == "failure") throw std::runtime_error("it went wrong");
    std::printf("%s %s\n", operands[0].c_str(), fixed ? "fixed" : "broken");
    return 7;
  };
  words.insert(words.begin(), "sample");
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  _exit(
      run_program(static_cast<int>(arguments.size()), arguments.data(),
                  {.summary = "A sample.",
                   .demonstrate = [&] { std::printf("shown on %s\n", backend.c_str()); },
                   .serve = serve_nothing,
                   .takes_idle_timeout = true,
                   .takes_workers = takes_workers,
                   .commands = {{"show", {"NAME"}, "", {flag_option("fixed", "", fixed)}, show}},
                   .options = {choice_option("backend", "", backend, {"assembly", "ucontext"})}}));
}

ChildResult run_sample(const CommandLine& words) {
  return run_in_child([&] { sample_main(words); });
}

}  // namespace

TEST_CASE("with no command a program runs its demonstration") {
  CHECK(run_sample({}).output == "shown on assembly\n");
  CHECK(run_sample({"--backend=ucontext"}).output == "shown on ucontext\n");
}

TEST_CASE("a command gets its operands and options in any order, and gives the exit status") {
  CHECK(run_sample({"show", "x"}).output == "x broken\n");
  CHECK(run_sample({"show", "x", "--fixed"}).output == "x fixed\n");
  CHECK(run_sample({"show", "--fixed", "x"}).exit_code == 7);
}

TEST_CASE("help lists every command and option") {
  for (const CommandLine& words : {CommandLine{"--help"}, {"show", "--help"}}) {
    const ChildResult help = run_sample(words);
    CHECK(help.succeeded());
    for (const char* part :
         {"A sample.", "--port N", "show NAME", "--fixed", "assembly|ucontext"}) {
      CHECK_MESSAGE(help.printed(part), part);
    }
  }
}

TEST_CASE("a bad argument exits with 2 and is named") {
  const std::vector<std::pair<CommandLine, const char*>> cases{
      {{"bogus"}, "unknown command 'bogus'"},
      {{""}, "unknown command ''"},
      {{"--bogus"}, "unknown option '--bogus'"},
      {{"-xy"}, "unknown option '-x'"},
      {{"--port", "1"}, "unknown option '--port'"},
      {{"--backend", "magic"}, "assembly|ucontext, not 'magic'"},
      {{"serve", "extra"}, "unexpected argument 'extra'"},
      {{"serve", "--port"}, "--port needs a value"},
      {{"serve", "--port", "80x"}, "not '80x'"},
      {{"serve", "--port", "-1"}, "not '-1'"},
      {{"serve", "--port="}, "not ''"},
      {{"serve", "--idle-timeout", "99999999999999999999"}, "--idle-timeout needs"},
      {{"serve", "--workers", "0"}, "--workers needs"},
      {{"show"}, "show needs NAME"},
      {{"show", "x", "--fixed=yes"}, "'--fixed=yes' takes no value"}};
  for (const auto& each : cases) {
    const ChildResult result = run_sample(each.first);
    CHECK_MESSAGE((result.exit_code == 2 && result.printed(each.second)), result.output);
  }
  CHECK(run_in_child([] { sample_main({"serve", "--workers", "2"}, false); }).exit_code == 2);
}

TEST_CASE("an exception becomes one line and status 1") {
  const ChildResult result = run_sample({"show", "failure"});
  CHECK(result.exit_code == 1);
  CHECK(result.output.ends_with(": it went wrong\n"));
  CHECK(result.output.find('\n') == result.output.size() - 1);
}

TEST_CASE("serve gets its options, and stops on either signal") {
  for (const int signal : {SIGINT, SIGTERM}) {
    ServerProcess server([] {
      sample_main({"serve", "--port", "4242", "--idle-timeout", "5", "--workers", "3"});
    });
    CHECK(server.port() == 4242);
    const ChildResult result = server.stop(signal);
    CHECK(result.succeeded());
    CHECK(result.output == "idle 5 workers 3 stopped 0\nlistening on 127.0.0.1:4242\nstopped 1\n");
  }
}

TEST_CASE("a table lines its columns up by characters") {
  Table table({"name", "time"});
  table.add_row({"a", "1.50 µs"});
  table.add_row({"longer"});
  CHECK(table.text() == "  name       time\n  ------  -------\n  a       1.50 µs\n  longer\n");
}

TEST_CASE("quantities have three digits and a unit") {
  CHECK(format_count(999) == "999");
  CHECK(format_count(-100'000) == "-100,000");
  CHECK(format_count(1'234'567) == "1,234,567");
  CHECK(format_bytes(512) == "512 B");
  CHECK(format_bytes(4096) == "4.00 KiB");
  CHECK(format_bytes(80.0 * (1 << 30)) == "80.0 GiB");
  CHECK(format_nanoseconds(0.9) == "0.90 ns");
  CHECK(format_nanoseconds(999.7) == "1.00 µs");
  CHECK(format_nanoseconds(345e6) == "345 ms");
}
