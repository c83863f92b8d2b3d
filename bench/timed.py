"""Runs a command, and prints its wall seconds and peak resident bytes.

Linux counts a parent's memory toward the peak of its child, so the parent has to be this small.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
