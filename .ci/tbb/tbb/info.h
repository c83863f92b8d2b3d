#include "../threads.hpp"
