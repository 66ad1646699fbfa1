hosts_scripts = tests/hosts/test_debugging.py tests/hosts/test_libraries.py \
	tests/hosts/test_memory.py tests/hosts/test_program.py
TESTS += tests/hosts/kinds tests/hosts/launchers $(hosts_scripts)
EXTRA_DIST += $(hosts_scripts) tests/hosts/asker.c tests/hosts/case.py

check_PROGRAMS += tests/hosts/kinds tests/hosts/launchers
tests_hosts_kinds_SOURCES = tests/hosts/kinds.c $(accident_sources)
tests_hosts_kinds_LDADD = $(system_libs)
tests_hosts_kinds_LDFLAGS = -no-install
tests_hosts_launchers_SOURCES = tests/hosts/launchers.c $(accident_sources)
tests_hosts_launchers_LDADD = $(system_libs)
tests_hosts_launchers_LDFLAGS = -no-install

check_PROGRAMS += tests/hosts/own_host
tests_hosts_own_host_SOURCES = tests/hosts/own_host.c tests/hosts/single.c
tests_hosts_own_host_CFLAGS = $(AM_CFLAGS)
tests_hosts_own_host_LDADD = daemon/libphalanstery-host.la
tests_hosts_own_host_LDFLAGS = -no-install

check_LTLIBRARIES += tests/hosts/probe.la tests/hosts/single.la
tests_hosts_probe_la_SOURCES = tests/hosts/probe.c
tests_hosts_probe_la_LIBADD = -lm
tests_hosts_probe_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
tests_hosts_single_la_SOURCES = tests/hosts/single.c tests/hosts/single.h
tests_hosts_single_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
