// A libco program, in C++11: an echo server that listens, forks, and serves in each of two children
// with a pool of coroutines. It picks a free port, and stops on SIGINT or SIGTERM.
#include "co_routine.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <vector>

int co_accept(int fd, sockaddr* address, socklen_t* size);

namespace {

int listener = -1;
int next_connection = -1;
std::vector<stCoRoutine_t*> idle;

void echo(int connection) {
  char bytes[4096];
  for (;;) {
    const ssize_t count = read(connection, bytes, sizeof bytes);
    if (count < 0 && errno == EAGAIN) continue;  // libco's hooks give up after a second.
    if (count <= 0) return;
    for (ssize_t sent = 0; sent < count;) {
      const ssize_t more = send(connection, bytes + sent, count - sent, MSG_NOSIGNAL);
      if (more < 0 && errno != EAGAIN) return;
      if (more > 0) sent += more;
    }
  }
}

void* serve(void* /*nothing*/) {
  co_enable_hook_sys();
  for (;;) {
    const int connection = next_connection;
    echo(connection);
    close(connection);
    idle.push_back(co_self());
    co_yield_ct();
  }
}

void* accept_all(void* /*nothing*/) {
  for (;;) {
    next_connection = co_accept(listener, nullptr, nullptr);
    if (next_connection < 0) {
      // After any other error, such as a lack of descriptors, it only pauses.
      pollfd wanted = {errno == EAGAIN ? listener : -1, POLLIN, 0};
      co_poll(co_get_epoll_ct(), &wanted, 1, 100);
      continue;
    }
    if (idle.empty()) {
      idle.emplace_back();
      co_create(&idle.back(), nullptr, serve, nullptr);
    }
    stCoRoutine_t* server = idle.back();
    idle.pop_back();
    co_resume(server);
  }
}

int stop_if_orphaned(void* parent) { return getppid() == *static_cast<pid_t*>(parent) ? 0 : -1; }

void run_child(pid_t parent) {
  stCoRoutine_t* acceptor = nullptr;
  co_create(&acceptor, nullptr, accept_all, nullptr);
  co_resume(acceptor);
  co_eventloop(co_get_epoll_ct(), stop_if_orphaned, &parent);
  _exit(0);
}

}  // namespace

int main() {
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  if (bind(listener, name, size) != 0 || listen(listener, 1024) != 0 ||
      getsockname(listener, name, &size) != 0) {
    std::perror("cannot listen");
    return 1;
  }

  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
  const pid_t parent = getpid();
  pid_t children[2];
  for (pid_t& child : children) {
    child = fork();
    if (child == 0) run_child(parent);
    if (child < 0) return std::perror("cannot fork"), 1;
  }
  std::printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
  std::fflush(stdout);

  int signal_number = 0;
  sigwait(&stop, &signal_number);
  for (const pid_t child : children) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
}
