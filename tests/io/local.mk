io_tests = \
	tests/io/alarms \
	tests/io/hangs \
	tests/io/hangs_without_uring \
	tests/io/position \
	tests/io/standard_fds \
	tests/io/syncs \
	tests/io/transfers \
	tests/io/transfers_without_uring \
	tests/io/uring \
	tests/io/waits
check_PROGRAMS += $(io_tests)
TESTS += $(io_tests)

io_scripts = tests/io/test_closed_streams.py tests/io/test_job_control.py
TESTS += $(io_scripts)
EXTRA_DIST += $(io_scripts)

check_PROGRAMS += tests/io/closing_host
tests_io_closing_host_SOURCES = tests/io/closing_host.c tests/io/kernels.c
tests_io_closing_host_CFLAGS = $(AM_CFLAGS)
tests_io_closing_host_LDADD = client/lib/libphalanstery.la daemon/libphalanstery-host.la
tests_io_closing_host_LDFLAGS = -no-install

check_LTLIBRARIES += tests/io/kernels.la
tests_io_kernels_la_SOURCES = tests/io/kernels.c
tests_io_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

io_test_sources = tests/io/files.c tests/io/files.h
tests_io_alarms_LDADD = $(daemon_libs) $(CMOCKA_LIBS)
tests_io_hangs_SOURCES = tests/io/hangs.c tests/io/fuse.c tests/io/fuse.h $(io_test_sources)
tests_io_hangs_LDADD = $(system_libs)
tests_io_hangs_LDFLAGS = -no-install
tests_io_hangs_without_uring_SOURCES = tests/io/forbid.c $(tests_io_hangs_SOURCES)
tests_io_hangs_without_uring_LDADD = $(system_libs)
tests_io_hangs_without_uring_LDFLAGS = -no-install
tests_io_position_SOURCES = tests/io/position.c $(io_test_sources)
tests_io_position_LDADD = $(system_libs)
tests_io_position_LDFLAGS = -no-install
tests_io_standard_fds_LDADD = $(system_libs)
tests_io_standard_fds_LDFLAGS = -no-install
tests_io_syncs_SOURCES = tests/io/syncs.c tests/io/fuse.c tests/io/fuse.h $(io_test_sources)
tests_io_syncs_LDADD = $(system_libs)
tests_io_syncs_LDFLAGS = -no-install
tests_io_transfers_SOURCES = tests/io/transfers.c $(io_test_sources)
tests_io_transfers_LDADD = $(system_libs)
tests_io_transfers_LDFLAGS = -no-install
tests_io_transfers_without_uring_SOURCES = tests/io/forbid.c $(tests_io_transfers_SOURCES)
tests_io_transfers_without_uring_LDADD = $(system_libs)
tests_io_transfers_without_uring_LDFLAGS = -no-install
tests_io_uring_CFLAGS = $(AM_CFLAGS) $(URING_CFLAGS)
tests_io_uring_LDADD = $(daemon_libs) $(CMOCKA_LIBS)
tests_io_waits_SOURCES = tests/io/waits.c $(io_test_sources)
tests_io_waits_LDADD = $(system_libs)
tests_io_waits_LDFLAGS = -no-install
