// The load generator as a program, for a server that you started yourself.
#include <cstdio>

#include <common/load.hpp>
#include <common/program.hpp>
#include <common/table.hpp>

namespace {

void drive(std::uint16_t port, const common::Load& load) {
  const auto result = common::LoadGenerator(port, load).run(load.duration);
  std::printf("%s requests on %s connections, every byte verified\n",
              common::format_count(static_cast<long long>(result.requests)).c_str(),
              common::format_count(static_cast<long long>(load.connections)).c_str());
  std::printf("%s a second; median %s, 99th percentile %s\n",
              common::format_count(static_cast<long long>(result.requests_per_second())).c_str(),
              common::format_nanoseconds(static_cast<double>(result.median.count())).c_str(),
              common::format_nanoseconds(static_cast<double>(result.p99.count())).c_str());
}

}  // namespace

int main(int argc, char** argv) {
  std::uint16_t port = 0;
  common::Load load;
  auto options = common::load_options(load);
  options.insert(options.begin(), common::number_option("port", "N", "the server's port (required)",
                                                        port, 1, 65535));
  const auto run = [&] {
    if (port == 0) throw common::UsageError("--port is required");
    drive(port, load);
  };
  return common::run_program(
      argc, argv,
      {.summary = "Drives an echo server on 127.0.0.1, and verifies every byte that comes back.",
       .demonstrate = run,
       .options = options});
}
