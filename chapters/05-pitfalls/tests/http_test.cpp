// The HTTP server, against real curl and wrk on loopback.
#include <common/child.hpp>
#include <common/client.hpp>

#include <doctest/doctest.h>

#include <csignal>
#include <string>

namespace {

#ifdef HAVE_HTTP_SERVER
constexpr bool built = true;
#else
constexpr bool built = false;
#endif

bool can_use(const std::string& tool) {
  if (!built) MESSAGE("skipped: the server is built only when optimised, and with Boost's headers");
  if (!built || tool.empty() || common::on_path(tool)) return built;
  MESSAGE("skipped: ", tool, " is not installed");
  return false;
}

struct HttpServer : common::ServerProcess {
  explicit HttpServer(const char* option = "--workers", const char* value = "2")
      : ServerProcess(
            common::built_program("steps/05-http-server", {"--port", "0", option, value})) {}

  [[nodiscard]] std::string url(const std::string& path) const {
    return "http://127.0.0.1:" + std::to_string(port()) + path;
  }
  [[nodiscard]] std::string exchange(const std::string& requests) const {
    const common::Client client(port());
    client.send(requests);
    client.shutdown_write();
    return client.receive_all();
  }
  void expect_clean_stop() {
    const common::ChildResult result = stop(SIGTERM);
    CHECK(result.succeeded());
    CHECK(result.output == "listening on 127.0.0.1:" + std::to_string(port()) + "\n");
  }
};

std::string curl(const common::CommandLine& arguments, const std::string& input = {}) {
  common::CommandLine command{"curl", "-q", "-sS", "--noproxy", "*"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return common::run_command(command, {.input = input}).output;
}

}  // namespace

TEST_CASE("curl is answered, and keeps its connection") {
  if (!can_use("curl")) return;
  HttpServer server;
  const std::string both = curl({"-w", "%{num_connects}\n", server.url("/"), server.url("/slow")});
  const std::string hello = both.substr(0, both.find('\n') + 1);
  CHECK(hello.starts_with("Hello from fiber "));
  CHECK(both == hello + "1\n" + hello + "0\n");
  CHECK(curl({"-w", "%{http_code}", server.url("/nothing")}) == "Not found\n404");
  CHECK(curl({"-w", "%{http_code}", server.url("/echo")}) == "Method not allowed\n405");

  std::string body;
  while (body.size() < 500'000) body += std::to_string(body.size()) + "\r\n";
  for (const char* header : {"Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"}) {
    CAPTURE(header);
    CHECK((curl({"-H", header, "--data-binary", "@-", server.url("/echo")}, body) == body));
  }
  CHECK(curl({"-w", "%{http_code}", "-H", "Expect:", "--data-binary", "@-", server.url("/echo")},
             std::string(2 << 20, 'x'))
            .ends_with("413"));
  server.expect_clean_stop();
}

TEST_CASE("wrk keeps 100 connections busy without an error") {
  if (!can_use("wrk")) return;
  HttpServer server;
  const auto result =
      common::run_command({"wrk", "-t1", "-c100", "-d1s", "--timeout", "60s", server.url("/")});
  INFO(result.output);
  CHECK(result.succeeded());
  CHECK(result.printed(" requests in "));
  CHECK_FALSE(result.printed(" 0 requests in "));
  CHECK_FALSE(result.printed("Socket errors"));
  CHECK_FALSE(result.printed("Non-2xx"));
  server.expect_clean_stop();
}

TEST_CASE("requests in one packet are answered in order, and bad ones are refused") {
  if (!can_use("")) return;
  HttpServer server("--workers", "1");
  const common::Client stalled(server.port());
  stalled.send("GET / HT");
  const std::string answers = server.exchange("HEAD / HTTP/1.1\r\n\r\nGET /x HTTP/1.1\r\n\r\n");
  CHECK(answers.starts_with("HTTP/1.1 200"));
  CHECK(answers.find("\r\n\r\nHTTP/1.1 404") != std::string::npos);
  CHECK(server.exchange("what is this?\r\n\r\n").starts_with("HTTP/1.1 400"));
  CHECK(server.exchange("GET / HTTP/1.1\r\nX: " + std::string(20'000, 'x') + "\r\n\r\n")
            .starts_with("HTTP/1.1 431"));
  server.expect_clean_stop();
  CHECK(stalled.receive_all().empty());
}

TEST_CASE("a request that is never finished is dropped at the timeout") {
  if (!can_use("")) return;
  HttpServer server("--timeout", "50");
  const common::Client client(server.port());
  client.send("GET / HTTP/1.1\r\n");
  CHECK(client.receive_all().empty());
  server.expect_clean_stop();
}
