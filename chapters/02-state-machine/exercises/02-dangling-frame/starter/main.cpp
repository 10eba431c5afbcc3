// Runs each filter on a short log.
#include "log_filters.hpp"

#include <cstdio>

namespace {

course::Lines sample_log() {
  for (const char* line : {"disk full", "disk full", "link down", "disk ok"}) {
    co_yield course::Text(line);
  }
}

void print(const char* title, course::Lines& lines) {
  std::printf("%s\n", title);
  for (const course::Text& line : lines) std::printf("  %s\n", line.string().c_str());
}

}  // namespace

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  auto about_disks = course::matching(sample_log(), "disk");
  print("matching \"disk\" should give three lines:", about_disks);
  auto from_web = course::tagged(sample_log(), "web");
  print("tagged \"web\" should give four:", from_web);
  auto changes = course::without_repeats(sample_log());
  print("without_repeats should give three:", changes);
}
