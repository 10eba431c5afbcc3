// What it costs to refill the caches after a switch, by working set and thread count.

#include "time_tables.hpp"

int main() { book::print_refill_by_working_set(); }
