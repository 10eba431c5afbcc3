// A polite client asks for an echo after each of two awkward ones has connected.
#include "metered_server.hpp"
#include "peers.hpp"

#include <cstdio>
#include <cstdlib>

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  course::Peers<course::MeteredServer> peers([](const std::string&, std::size_t) {});
  const auto ask = [&](const char* name) {
    course::Peer& polite = peers.connect();
    polite.send(std::string(name) + "\nhello");
    if (polite.receives("hello")) return static_cast<void>(std::printf("%s is answered\n", name));
    std::printf("%s gets NO ANSWER, and every other thread is asleep\n", name);
    std::abort();  // A debugger stops here, with the threads as they are.
  };

  ask("ada");
  std::printf("a client connects and says nothing\n");
  peers.connect();
  ask("bea");
  std::printf("a client sends and sends, and never reads\n");
  course::Peer& greedy = peers.connect();
  greedy.send("greedy\n");
  greedy.flood();
  ask("cy");
}
