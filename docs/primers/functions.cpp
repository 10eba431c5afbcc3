// Two functions for the assembly primer to take apart.

long measure(long value);

long add(long first, long second) { return first + second; }

long measure_and_add(long value, long extra) { return measure(value) + extra; }
