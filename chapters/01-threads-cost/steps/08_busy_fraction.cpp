// How much of its life a serving thread is busy, by how long its client pauses.

#include "time_tables.hpp"

int main() { book::print_busy_fraction(); }
