// One socket, watched by two epoll instances: one level-triggered and one edge-triggered.
#include "watched_stream.hpp"

#include <common/table.hpp>

#include <string>

namespace {

using namespace book;

class Watcher {
 public:
  Watcher(int fd, std::uint32_t mode) : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {
    epoll_event event{.events = EPOLLIN | EPOLLRDHUP | mode, .data = {}};
    if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
      throw_error(last_error(), "cannot watch a socket");
    }
  }

  [[nodiscard]] std::string ask() const {
    epoll_event event{};
    if (::epoll_wait(epoll_.get(), &event, 1, 0) != 1) return "-";
    return (event.events & EPOLLRDHUP) != 0 ? "IN, RDHUP" : "IN";
  }

 private:
  Descriptor epoll_;
};

}  // namespace

int main() {
  const SocketPair pair;
  const Watcher level(pair.near.get(), 0);
  const Watcher edge(pair.near.get(), EPOLLET);
  common::Table table({"what happens", "level", "edge"});
  const auto ask_after = [&](const std::string& what) {
    table.add_row({what, level.ask(), edge.ask()});
  };
  const auto read = [&](std::size_t room) {
    std::string buffer(room, ' ');
    const ssize_t count = ::recv(pair.near.get(), buffer.data(), room, 0);
    ask_after("read(" + std::to_string(room) + ") gives " + std::to_string(count));
  };

  pair.send("12345678");
  ask_after("8 bytes arrive");
  ask_after("nothing");
  read(4);
  pair.send("90");
  ask_after("2 bytes arrive");
  read(100);
  pair.send("bye");
  ::shutdown(pair.far.get(), SHUT_WR);
  ask_after("3 bytes and the end arrive");
  read(100);
  read(100);
  table.print();
}
