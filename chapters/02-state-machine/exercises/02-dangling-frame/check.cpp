#include "log_filters.hpp"

#include <course/check.hpp>

#include <string>
#include <vector>

namespace {

using course::Lines;
using course::require;
using course::step;
using course::Text;
using Log = std::vector<std::string>;

int lines_taken = 0;

// NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine must own it.
Lines source(Log log) {
  for (const std::string& line : log) {
    step("  the source yields a temporary, \"%s\"", line.c_str());
    ++lines_taken;
    co_yield Text(line);
  }
}

void expect_next(Lines& lines, const char* expected) {
  step("the next line is asked for");
  const auto next = lines.begin();
  const std::string got = next == lines.end() ? "the end" : (*next).string();
  require(got == expected, "it gives \"%s\", and should give \"%s\"", got.c_str(), expected);
}

void expect(Lines& lines, const Log& log) {
  for (const std::string& line : log) expect_next(lines, line.c_str());
  expect_next(lines, "the end");
}

const Log sample{"", "disk full", "disk full", "link down", "disk full"};

void matching() {
  step("auto lines = matching(source, \"link\");");
  Lines lines = course::matching(source(sample), "link");
  expect(lines, {"link down"});
}

void tagged() {
  step("auto lines = tagged(source, \"web\");");
  Lines lines = course::tagged(source(Log(2, "up")), "web");
  expect(lines, Log(2, "[web] up"));
}

void without_repeats() {
  step("auto lines = without_repeats(source);");
  Lines lines = course::without_repeats(source(sample));
  expect(lines, {"", "disk full", "link down", "disk full"});
}

Lines pipeline(const Log& log, const char* word, const char* tag) {
  step("auto lines = tagged(without_repeats(matching(source, \"%s\")), \"%s\");", word, tag);
  return course::tagged(course::without_repeats(course::matching(source(log), word)), tag);
}

void lazy() {
  lines_taken = 0;
  Lines lines = pipeline(sample, "disk", "a");
  require(lines_taken == 0, "lines were taken before any was asked for");
  expect_next(lines, "[a] disk full");
  require(lines_taken == 2, "%d lines were taken where 2 would do", lines_taken);
}

void side_by_side() {
  const Log log{"disk 1", "link 1", "disk 1", "link 1", "disk 2", "link 2"};
  Lines disks = pipeline(log, "disk", "a");
  Lines links = pipeline(log, "link", "b");
  expect_next(disks, "[a] disk 1");
  expect_next(links, "[b] link 1");
  expect_next(disks, "[a] disk 2");
  expect_next(links, "[b] link 2");
  Lines again = pipeline(Log{"x", "y", "y", "z"}, "", "c");
  expect_next(again, "[c] x");
  expect_next(again, "[c] y");
  Lines other = pipeline(Log{"y", "y", "x"}, "", "d");
  expect_next(other, "[d] y");
  expect_next(again, "[c] z");
  expect_next(other, "[d] x");
}

void no_leak() {
  const std::size_t before = Text::living.size();
  {
    Lines lines = pipeline(sample, "", "a");
    expect_next(lines, "[a] ");
    expect_next(lines, "[a] disk full");
    step("the filters are destroyed half way");
  }
  require(Text::living.size() == before, "%zu Texts were never destroyed",
          Text::living.size() - before);
}

}  // namespace

int main(int argc, char** argv) {
  Text::on_dead_use = [] { course::fail("a Text was used after it had been destroyed"); };
  return course::check(argc, argv,
                       {{"matching keeps what it needs", matching},
                        {"tagged keeps what it needs", tagged},
                        {"without_repeats keeps what it needs", without_repeats},
                        {"no line is taken before it is needed", lazy},
                        {"filters that run at once keep apart", side_by_side},
                        {"a filter that is dropped leaves nothing behind", no_leak}});
}
