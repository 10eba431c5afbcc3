// Chapter 04's program: the echo server on fibers, and a tour of what a switch and a stack cost.
#include "steps/fiber_server.hpp"
#include "steps/timings.hpp"
#include "steps/unguarded.hpp"
#include "steps/yielders.hpp"

#include <common/child.hpp>
#include <common/program.hpp>
#include <corobook/wait_descriptor.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace {

using namespace book;
namespace co = corobook;

constexpr const char* own_backend = ships_assembly ? "assembly" : "ucontext";

void serve(const common::ServeOptions& options, const common::StopSignal& stop) {
  run_unguarded([&] {
    auto listener = co::TcpListener::bind("127.0.0.1", options.port);
    const auto stopper = co::spawn([&] {
      co::wait_readable(stop.descriptor());
      listener.close();
    });
    common::announce_listening(listener.port());
    const bool endless = options.idle_timeout.count() == 0;
    serve_connections(listener, endless ? co::Timeout() : options.idle_timeout);
  });
}

// The switch is inlined, so it is chosen when the runtime is compiled. The other one is in a second
// build of this program, which lies beside it and takes its place.
[[noreturn]] void become_ucontext_build(const common::CommandLine& arguments) {
  if (!ships_assembly) {
    throw common::UsageError("--backend assembly: this build has only the ucontext switch");
  }
  std::array<char, PATH_MAX> self{};
  if (::readlink("/proc/self/exe", self.data(), self.size() - 1) < 0) {
    co::detail::throw_error(co::detail::last_error(), "cannot read /proc/self/exe");
  }
  const std::string other = std::string(self.data()) + "-ucontext";
  common::CommandLine command = common::built_program(other, arguments);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  if (::access(other.c_str(), X_OK) == 0) ::execvp(words.front(), words.data());
  const std::error_code error = co::detail::last_error();
  co::detail::throw_error(error,
                          "--backend ucontext needs " + other + " (`make steps-04` builds it)");
}

void show_switches() {
  std::puts("1. One bare switch between two stacks, in each of the chapter's ways.\n");
  print_switch_times();
  std::puts("\nucontext makes a system call. The others are a few moves and a jump.\n");
}

void show_hand_off() {
  std::printf("2. A whole yield from four calls deep, on the %s switch.\n\n", own_backend);
  RoundTimer via_loop(common::scaled(400'000), 2);
  RoundTimer direct = via_loop;
  run_loop_fibers(2, std::ref(via_loop));
  run_yielders({}, std::ref(direct));
  common::Table table({"from one fiber to the next", "time"});
  table.add_row({"by way of the loop", via_loop.each()});
  table.add_row({"directly", direct.each()});
  table.print();
  std::puts("\nThe loop still chooses who is next, but there is one switch instead of two.\n");
}

std::vector<std::string> measure_stacks(const Yielders& yielders) {
  RoundTimer timer(common::scaled(100'000), yielders.count);
  const double resident = run_and_weigh(yielders, std::ref(timer));
  return {yielders.shared_stacks ? "shared" : "private",
          common::format_bytes(static_cast<double>(yielders.frame_bytes)),
          common::format_bytes(resident), timer.each()};
}

void show_stacks() {
  const common::Limit most = common::how_many_fit(common::scaled(10'000), {.bytes = 32 << 10});
  const std::size_t count = std::max<std::size_t>(most.value, 1);
  std::printf("3. %s fibers, each suspended with this many bytes of local variables.\n\n",
              common::format_count(static_cast<long long>(count)).c_str());
  common::Table table({"stack", "locals", "resident each", "a yield"});
  for (const std::size_t bytes : {64, 8192}) {
    for (const bool shared : {false, true}) {
      table.add_row(
          measure_stacks({.count = count, .frame_bytes = bytes, .shared_stacks = shared}));
    }
  }
  table.print();
  if (!most.name.empty()) std::printf("(Scaled down to fit %s.)\n", most.name.c_str());
  std::puts("\nA private stack takes whole pages. A shared one takes only the bytes in use, and");
  std::puts("pays by copying them. These stacks are unguarded: chapter 05 adds the guards.");
}

}  // namespace

int main(int argc, char** argv) {
  std::string backend = own_backend;
  const auto choose_backend = [&, arguments = common::CommandLine(argv + 1, argv + argc)] {
    if (backend != own_backend) become_ucontext_build(arguments);
  };
  return common::run_program(
      argc, argv,
      {.summary = "An echo server with a fiber for each connection, on unguarded stacks.",
       .demonstrate =
           [&] {
             choose_backend();
             show_switches();
             show_hand_off();
             show_stacks();
           },
       .serve =
           [&](const common::ServeOptions& options, const common::StopSignal& stop) {
             choose_backend();
             serve(options, stop);
           },
       .takes_idle_timeout = true,
       .options = {common::choice_option(
           "backend", std::string("how fibers switch (default ") + own_backend + ")", backend,
           {"assembly", "ucontext"})}});
}
