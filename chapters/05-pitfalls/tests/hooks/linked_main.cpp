// The program around linked.cpp, which may be in a shared library.
int run_linked();

int main() { return run_linked(); }
