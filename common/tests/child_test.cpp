#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <common/child.hpp>
#include <common/process.hpp>

using namespace common;
using namespace std::chrono_literals;

TEST_CASE("a child's output and exit status come back") {
  const ChildResult result = run_in_child([] {
    std::printf("out ");
    std::fprintf(stderr, "error");
    _exit(3);
  });
  CHECK(result.output == "out error");
  CHECK(result.exit_code == 3);
  CHECK(result.ending() == "exited with status 3");
  CHECK(run_in_child([] {}).succeeded());
}

TEST_CASE("a crash is reported, with what was printed before it") {
  const ChildResult result = run_in_child([] {
    std::printf("last words");
    std::abort();
  });
  CHECK(result.signal == SIGABRT);
  CHECK_FALSE(result.succeeded());
  CHECK(result.printed("last words"));
  CHECK(result.ending().starts_with("was killed by SIGABRT"));
}

TEST_CASE("an exception ends the child, and doesn't escape into its copy of the tests") {
  const ChildResult result = run_in_child([] { throw std::runtime_error("thrown inside"); });
  CHECK(result.signal == SIGABRT);
  CHECK(result.printed("thrown inside"));
  CHECK_FALSE(result.printed("doctest"));
}

TEST_CASE("a child that hangs is killed, even if it has closed its output") {
  const auto hang = [] {
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    for (;;) pause();
  };
  const ChildResult result = run_in_child(hang, {.time_limit = 50ms});
  CHECK(result.timed_out);
  CHECK(result.signal == SIGKILL);
}

TEST_CASE("a flood of output is cut off, and doesn't block the child") {
  const ChildResult result =
      run_command({"head", "-c", "1000000", "/dev/zero"}, {.output_limit = 100});
  CHECK(result.succeeded());
  CHECK(result.truncated);
  CHECK(result.output.size() == 100);
}

TEST_CASE("a program gets its arguments, input and environment as they are") {
  CHECK(run_command({"echo", "a  b; $HOME"}).output == "a  b; $HOME\n");
  CHECK(run_command({"wc", "-c"}, {.input = std::string(200'000, 'x')}).output == "200000\n");
  CHECK(run_command({"printenv", "GREETING"}, {.environment = {"GREETING=hi"}}).output == "hi\n");
}

TEST_CASE("a missing program is named") {
  const ChildResult result = run_command({"corobook-no-such-program"});
  CHECK(result.exit_code == 127);
  CHECK(result.printed("corobook-no-such-program"));
  CHECK_FALSE(on_path("corobook-no-such-program"));
  CHECK(on_path("sh"));
}

TEST_CASE("destroying a child ends it and leaks no descriptor") {
  const auto descriptors = descriptor_count();
  pid_t pid = 0;
  {
    Child child(CommandLine{"sh", "-c", "echo ready; exec sleep 600"});
    REQUIRE(child.wait_for_line("ready"));
    pid = child.pid();
  }
  CHECK(kill(pid, 0) == -1);
  CHECK(descriptor_count() == descriptors);
}

TEST_CASE("a grandchild that holds the output open doesn't hold up the wait") {
  const ChildResult result = run_command({"sh", "-c", "sleep 600 & echo done"});
  CHECK(result.succeeded());
  CHECK(result.output == "done\n");
}

TEST_CASE("a server that doesn't start is an error that carries its output") {
  CHECK_THROWS_WITH(ServerProcess(CommandLine{"echo", "no luck"}), doctest::Contains("no luck"));
}
