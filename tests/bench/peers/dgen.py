"""Prints the bytes a CPU second that dgen-py makes on one core, into a buffer of the given size."""

import sys
import time

import dgen_py

TOTAL_BYTES = 8 << 30

buffer = bytearray(int(sys.argv[1]))
generator = dgen_py.Generator(size=TOTAL_BYTES + len(buffer), max_threads=1, seed=1)
generator.fill_chunk(buffer)
started = time.process_time()
while not generator.is_complete():
    generator.fill_chunk(buffer)
print(TOTAL_BYTES / (time.process_time() - started))
