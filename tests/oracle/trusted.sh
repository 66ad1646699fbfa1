#!/bin/sh
# Other programs than the oracle's first, with their plugin in the daemon.
exec tests/oracle/oracle --trusted --seed 1000000 --programs 200
