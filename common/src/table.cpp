#include <common/table.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <span>

namespace common {
namespace {

// In characters, so that "µs" lines up: a UTF-8 continuation byte takes no column.
std::size_t width_of(const std::string& cell) {
  return std::count_if(cell.begin(), cell.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string format_row(const std::vector<std::string>& cells, std::span<const std::size_t> widths) {
  std::string line;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const std::string padding(widths[column] - width_of(cells[column]), ' ');
    line += "  ";
    line += column == 0 ? cells[column] + padding : padding + cells[column];
  }
  return line.erase(line.find_last_not_of(' ') + 1) + "\n";
}

// Three significant digits, in the first unit that keeps the number under a thousand.
std::string with_unit(double value, double step, std::span<const char* const> units) {
  while (std::abs(value) >= 999.5 && units.size() > 1) {
    value /= step;
    units = units.subspan(1);
  }
  const double size = std::abs(value);
  return format_fixed(value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2) + " " + units.front();
}

}  // namespace

std::string Table::text() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::vector<std::string> rules;
  rules.reserve(widths.size());
  for (const std::size_t width : widths) rules.emplace_back(width, '-');
  std::string lines = format_row(rows_.front(), widths) + format_row(rules, widths);
  for (const auto& row : std::span(rows_).subspan(1)) lines += format_row(row, widths);
  return lines;
}

void Table::print() const { std::fputs(text().c_str(), stdout); }

std::string format_count(long long count) {
  std::string digits = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t end = digits.size(); end > sign + 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_fixed(double value, int decimals) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
  return text.data();
}

std::string format_bytes(double bytes) {
  if (std::abs(bytes) < 999.5) return std::to_string(std::lround(bytes)) + " B";
  return with_unit(bytes / 1024, 1024, std::array{"KiB", "MiB", "GiB", "TiB"});
}

std::string format_nanoseconds(double nanoseconds) {
  return with_unit(nanoseconds, 1000, std::array{"ns", "µs", "ms", "s"});
}

}  // namespace common
