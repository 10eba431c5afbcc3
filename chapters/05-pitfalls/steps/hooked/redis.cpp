// A hundred fibers on one thread, each in a one-second blocking pop through hiredis.
#include <common/child.hpp>
#include <common/process.hpp>
#include <common/table.hpp>
#include <corobook/corobook.hpp>
#include <corobook/hooks.hpp>

#include <hiredis/hiredis.h>

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

namespace co = corobook;
using namespace std::chrono_literals;

namespace {

constexpr int clients = 100;

using Connection = std::unique_ptr<redisContext, decltype(&redisFree)>;
using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

Connection connect_to(int port) {
  Connection connection(redisConnect("127.0.0.1", port), redisFree);
  if (connection->err != 0) throw std::runtime_error(connection->errstr);
  return connection;
}

Reply ask(const Connection& connection, const char* command) {
  Reply reply(static_cast<redisReply*>(redisCommand(connection.get(), command)), freeReplyObject);
  if (reply == nullptr) throw std::runtime_error(connection->errstr);
  return reply;
}

// The list is empty, so the server answers "nothing" after a second.
bool pop_in_vain(const Connection& connection) {
  co::set_hooks_enabled(true);
  return ask(connection, "BLPOP empty 1")->type == REDIS_REPLY_NIL;
}

// How many clients the server itself says are in a blocking command.
int blocked_clients(const Connection& connection) {
  const std::string info = ask(connection, "INFO clients")->str;
  const std::string field = "blocked_clients:";
  return std::stoi(info.substr(info.find(field) + field.size()));
}

bool pop_together(int port) {
  co::set_hooks_enabled(true);
  std::vector<Connection> connections;
  while (connections.size() <= clients) connections.push_back(connect_to(port));
  const auto start = co::now();
  std::vector<co::JoinHandle<bool>> pops;
  for (int index = 0; index < clients; ++index) {
    pops.push_back(co::spawn([&, index] {
      co::yield();  // Under a sanitizer a fiber is slow to start, so all start before any pops.
      return pop_in_vain(connections[index]);
    }));
  }
  int most_blocked = 0;
  for (int blocked = 0; most_blocked < clients && blocked >= most_blocked;) {
    co::sleep_for(5ms);
    blocked = blocked_clients(connections.back());
    most_blocked = std::max(most_blocked, blocked);
    if (co::now() - start > 30s) break;
  }
  int answered = 0;
  for (auto& pop : pops) answered += pop.join() ? 1 : 0;

  common::Table table({"hiredis, BLPOP with a timeout of 1 s", ""});
  table.add_row({"threads in this process", common::format_count(common::thread_count())});
  table.add_row({"pops answered", common::format_count(answered)});
  table.add_row({"blocked at once, as Redis counts", common::format_count(most_blocked)});
  table.add_row({"time for all", common::format_nanoseconds((co::now() - start) / 1.0ns)});
  table.print();
  return answered == clients && most_blocked == clients;
}

}  // namespace

int main() {
  if (!common::on_path("redis-server")) return std::puts("skipped: redis-server is missing"), 0;
  const int port = co::TcpListener::bind("127.0.0.1", 0).port();
  common::Child server(common::CommandLine{"redis-server", "--bind", "127.0.0.1", "--port",
                                           std::to_string(port), "--save", ""});
  if (!server.wait_for_line("Ready to accept connections")) {
    return std::printf("redis-server did not start:\n%s", server.output().c_str()), 1;
  }
  // On a busy machine the first pop can time out before the last is sent.
  for (int attempt = 0; attempt < 5; ++attempt) {
    if (co::run([&] { return pop_together(port); })) return 0;
  }
  return 1;
}
