#include "metered_server.hpp"
#include "peers.hpp"

#include <course/check.hpp>

#include <atomic>
#include <mutex>
#include <string>

namespace {

using course::comes_true;
using course::Peer;
using course::require;
using course::step;
using Peers = course::Peers<course::MeteredServer>;

void ignore(const std::string& /*name*/, std::size_t /*bytes*/) {}

void ask(Peers& peers, const std::string& name) {
  step("%s connects, gives a name and sends \"hello\"", name.c_str());
  Peer& peer = peers.connect();
  peer.send(name + "\nhello");
  require(peer.receives("hello"), "%s has no echo, and every thread of the server is blocked",
          name.c_str());
}

void echoing() {
  std::atomic<std::size_t> ada = 0;
  std::atomic<std::size_t> bea = 0;
  Peers peers([&](const std::string& name, std::size_t bytes) {
    require(name == "ada" || name == "bea", "the meter was given the name \"%s\"", name.c_str());
    (name == "ada" ? ada : bea) += bytes;
  });
  for (const char* name : {"ada", "bea", "ada"}) ask(peers, name);
  course::settle();
  require(ada == 10 && bea == 5, "the meter has %zu for ada and %zu for bea, not 10 and 5",
          ada.load(), bea.load());
}

void quiet_clients() {
  Peers peers(ignore);
  step("20 clients connect and say nothing, and one sends half a name");
  for (int count = 0; count < 20; ++count) peers.connect();
  Peer& slow = peers.connect();
  slow.send("sl");
  ask(peers, "ada");
  step("the rest of that name arrives, and \"hi\"");
  slow.send("ow\nhi");
  require(slow.receives("hi"), "the slow client has no echo");
}

void deaf_client() {
  std::atomic<std::size_t> metered = 0;
  Peers peers([&](const std::string&, std::size_t bytes) { metered += bytes; });
  step("a client sends until the server takes no more, and reads nothing");
  Peer& deaf = peers.connect();
  deaf.send("deaf\n");
  const std::size_t sent = deaf.flood();
  require(sent < Peer::too_much, "the server took %zu bytes that it cannot send back", sent);
  ask(peers, "ada");
  ask(peers, "ada");
  require(comes_true([&] { return metered >= 10; }), "the meter hears nothing of ada");
  step("the first client reads at last");
  require(deaf.receives(std::string(sent, 'x')), "it does not get its %zu bytes back", sent);
}

void one_at_a_time() {
  std::mutex delay;
  std::atomic<int> inside = 0;
  Peers peers([&](const std::string& name, std::size_t) {
    step("  a thread enters the meter for %s", name.c_str());
    require(++inside == 1, "two threads are in the meter");
    const std::lock_guard lock(delay);
    --inside;
  });
  step("two clients send, and the first thread to enter the meter loses its processor there");
  const std::lock_guard lock(delay);
  for (const char* request : {"ada\nhello", "bea\nhello"}) peers.connect().send(request);
  course::settle();
}

void closing() {
  std::atomic<bool> destroyed = false;
  Peers peers(ignore);
  ask(peers, "ada");
  step("another client says nothing, and the server is destroyed");
  peers.connect();
  peers.then([&] {
    peers.destroy_server();
    destroyed = true;
  });
  require(comes_true([&] { return destroyed.load(); }), "the destructor never returns");
}

}  // namespace

int main(int argc, char** argv) {
  return course::check(argc, argv,
                       {{"bytes are echoed and metered", echoing},
                        {"a client that says nothing holds nobody up", quiet_clients},
                        {"a client that does not read holds nobody up", deaf_client},
                        {"the meter is never called by two threads at once", one_at_a_time},
                        {"the destructor ends every connection", closing}});
}
