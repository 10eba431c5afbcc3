/// @file
/// Tables and quantities for the terminal.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace common {

/// Columns as wide as their contents: the first aligned left and the rest right.
class Table {
 public:
  explicit Table(std::vector<std::string> headings) { add_row(std::move(headings)); }

  void add_row(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  [[nodiscard]] std::string text() const;
  void print() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

/// Such as "1,000,000".
std::string format_count(long long count);
/// Such as "3.14".
std::string format_fixed(double value, int decimals);
/// Such as "512 B" or "8.00 MiB".
std::string format_bytes(double bytes);
/// Such as "12.0 ns" or "1.50 µs".
std::string format_nanoseconds(double nanoseconds);

}  // namespace common
