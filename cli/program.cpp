#include "main.hpp"

int main(int argc, char** argv) { return nearkin::cli::main(argc, argv); }
