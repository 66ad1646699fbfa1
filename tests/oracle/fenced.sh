#!/bin/sh
# Other programs than the oracle's first, with their plugin in a host.
exec tests/oracle/oracle --fenced --seed 1000000 --programs 200
