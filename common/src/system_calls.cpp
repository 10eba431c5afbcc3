// ptrace stops the child at every system call, so the counts include calls that bypass libc.
//
// The kernel ties a traced thread to the one thread that attached to it. So a thread of ours
// attaches and does all the waiting, and when it ends the kernel lets the child go.
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include <common/child.hpp>
#include <common/counters.hpp>
#include <common/machine.hpp>

#include "check.hpp"
#include "proc_files.hpp"

namespace common {
namespace {

// A window's edge is a getpid call with one of these as the argument that it doesn't have.
constexpr unsigned long window_opens = 0xC0'0B'00'01;
constexpr unsigned long window_closes = 0xC0'0B'00'02;
// What makes an idle child stop once more, so that the tracer wakes. Untraced, it is ignored.
constexpr int wake_signal = SIGURG;
constexpr int system_call_stop = SIGTRAP | 0x80;

}  // namespace

struct SystemCallTracer::State {
  pid_t child;
  bool counting;
  bool attached = false;
  std::atomic<bool> started{false};
  std::atomic<bool> finishing{false};
  SystemCalls calls{};
  std::thread thread{};

  void attach() {
    for (const int id : numbered_entries(proc_path(child, "task"))) {
      if (ptrace(PTRACE_SEIZE, id, 0L, long{PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE}) != 0) {
        continue;
      }
      ptrace(PTRACE_INTERRUPT, id, 0L, 0L);
      attached = true;
    }
  }

  void record(pid_t id) {
    __ptrace_syscall_info info{};
    ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof info, &info);
    if (info.op != PTRACE_SYSCALL_INFO_ENTRY) return;
    const auto number = static_cast<long>(info.entry.nr);
    const auto argument = info.entry.args[0];
    if (number == SYS_getpid && (argument == window_opens || argument == window_closes)) {
      counting = argument == window_opens;
    } else if (counting) {
      ++calls.by_number[number];
    }
  }

  void follow() {
    for (;;) {
      siginfo_t stop{};
      if (waitid(P_ALL, 0, &stop, WSTOPPED | __WALL | __WNOTHREAD) != 0) {
        if (errno == EINTR) continue;
        return;
      }
      const bool is_signal = stop.si_status < NSIG;
      const long pass_on = is_signal ? stop.si_status : 0;
      if (finishing) {
        ptrace(PTRACE_DETACH, stop.si_pid, 0L, pass_on);
        return;
      }
      if (stop.si_status == system_call_stop) record(stop.si_pid);
      ptrace(PTRACE_SYSCALL, stop.si_pid, 0L, pass_on);
    }
  }
};

SystemCallTracer::SystemCallTracer(pid_t child, bool windows_only)
    : state_(new State{.child = child, .counting = !windows_only}) {
  if (under_emulation() || under_valgrind()) return;
  state_->thread = std::thread([state = state_.get()] {
    state->attach();
    state->started = true;
    state->started.notify_one();
    if (state->attached) state->follow();
  });
  state_->started.wait(false);
}

SystemCallTracer::~SystemCallTracer() { finish(); }

std::optional<SystemCalls> SystemCallTracer::finish() {
  if (state_->thread.joinable()) {
    state_->finishing = true;
    kill(state_->child, wake_signal);
    state_->thread.join();
  }
  if (!state_->attached) return std::nullopt;
  return state_->calls;
}

std::size_t SystemCalls::total() const noexcept {
  std::size_t sum = 0;
  for (const auto& [number, count] : by_number) sum += count;
  return sum;
}

std::size_t SystemCalls::of(long number) const noexcept {
  const auto found = by_number.find(number);
  return found != by_number.end() ? found->second : 0;
}

static std::atomic<bool> window_was_opened{false};

SystemCallWindow::SystemCallWindow() noexcept {
  window_was_opened = true;
  syscall(SYS_getpid, window_opens);
}

SystemCallWindow::~SystemCallWindow() { syscall(SYS_getpid, window_closes); }

std::optional<SystemCalls> count_system_calls(const std::function<void()>& body) {
  if (under_emulation() || under_valgrind()) return std::nullopt;
  constexpr const char* done = "the counted function has returned";
  std::array<int, 2> gate{};  // The child waits here until it is being traced.
  check(pipe(gate.data()), "pipe");
  Child child([&] {
    close(gate[1]);
    char nothing = 0;
    check(read(gate[0], &nothing, 1), "read");
    window_was_opened = false;
    body();
    if (!window_was_opened) throw std::logic_error("no SystemCallWindow was opened");
    std::puts(done);
  });
  SystemCallTracer tracer(child.pid(), true);
  for (const int end : gate) close(end);
  const bool returned = child.wait_for_line(done);
  auto calls = tracer.finish();
  if (returned) return calls;
  const ChildResult result = child.stop(SIGKILL);
  throw std::runtime_error("the counted function " + result.ending() + ": " + result.output);
}

}  // namespace common
