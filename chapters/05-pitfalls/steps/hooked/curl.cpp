// Fifty fibers on one thread, each in curl_easy_perform(), against a server that answers nobody
// until it has heard from all. The server is a fiber of the same thread.
#include <common/process.hpp>
#include <common/table.hpp>
#include <corobook/corobook.hpp>
#include <corobook/hooks.hpp>

#include <curl/curl.h>

#include <string>
#include <vector>

namespace co = corobook;
using namespace std::chrono_literals;

namespace {

constexpr std::size_t clients = 50;

std::size_t collect(char* bytes, std::size_t /*one*/, std::size_t count, void* body) {
  static_cast<std::string*>(body)->append(bytes, count);
  return count;
}

std::string download(const std::string& url) {
  co::set_hooks_enabled(true);
  std::string body;
  CURL* curl = curl_easy_init();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  const CURLcode result = curl_easy_perform(curl);
  curl_easy_cleanup(curl);
  return result == CURLE_OK ? body : curl_easy_strerror(result);
}

// Gives the number of requests that it held unanswered at one time.
std::size_t serve_slowly(co::TcpListener& listener) {
  std::vector<co::TcpStream> held;
  while (held.size() < clients) {
    co::TcpStream& stream = held.emplace_back(listener.accept(60s));
    std::array<char, 512> bytes{};
    for (std::string request; !request.ends_with("\r\n\r\n");) {
      const std::size_t count = stream.read(std::as_writable_bytes(std::span(bytes)), 60s);
      if (count == 0) return 0;
      request.append(bytes.data(), count);
    }
  }
  co::sleep_for(200ms);
  const std::string_view answer = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
  for (co::TcpStream& stream : held) stream.write_all(std::as_bytes(std::span(answer)));
  return held.size();
}

bool download_together() {
  auto listener = co::TcpListener::bind("127.0.0.1", 0);
  const std::string url = "http://127.0.0.1:" + std::to_string(listener.port());
  const auto start = co::now();
  std::vector<co::JoinHandle<std::string>> downloads;
  while (downloads.size() < clients) downloads.push_back(co::spawn([&] { return download(url); }));
  const std::size_t held = serve_slowly(listener);
  std::size_t complete = 0;
  for (auto& each : downloads) complete += each.join() == "hello" ? 1 : 0;

  common::Table table({"libcurl, an answer that takes 200 ms", ""});
  table.add_row({"threads in this process", common::format_count(common::thread_count())});
  table.add_row({"downloads complete", common::format_count(complete)});
  table.add_row({"requests held at once", common::format_count(held)});
  table.add_row({"time for all", common::format_nanoseconds((co::now() - start) / 1.0ns)});
  table.print();
  return complete == clients && held == clients;
}

}  // namespace

int main() {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  const bool worked = co::run(download_together);
  curl_global_cleanup();
  return worked ? 0 : 1;
}
