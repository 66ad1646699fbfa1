check_LTLIBRARIES += tests/fuzz/plugin.la
tests_fuzz_plugin_la_SOURCES = tests/fuzz/plugin.c
tests_fuzz_plugin_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

# libFuzzer brings its own main(), and the linker then leaves replay.c in the archive.
check_LTLIBRARIES += tests/fuzz/libstage.la
tests_fuzz_libstage_la_SOURCES = \
	tests/fuzz/compose.c \
	tests/fuzz/compose.h \
	tests/fuzz/corpus.c \
	tests/fuzz/corpus.h \
	tests/fuzz/input.h \
	tests/fuzz/peer.c \
	tests/fuzz/peer.h \
	tests/fuzz/replay.c \
	tests/fuzz/stage.c \
	tests/fuzz/stage.h
tests_fuzz_libstage_la_CFLAGS = $(AM_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)

fuzz_targets = tests/fuzz/frame tests/fuzz/host tests/fuzz/request tests/fuzz/ring
check_PROGRAMS += $(fuzz_targets) tests/fuzz/seeds
TESTS += $(fuzz_targets)
EXTRA_DIST += tests/fuzz/corpus tests/fuzz/run.sh

fuzz_libs = tests/fuzz/libstage.la tests/system/libdaemon.la $(daemon_libs)
tests_fuzz_frame_CFLAGS = $(AM_CFLAGS) $(GLIB_CFLAGS)
tests_fuzz_frame_LDADD = $(fuzz_libs)
# The linker takes puppet.c in place of daemon/remote/host/launcher.c and daemon/host/protocol/handoff.c.
tests_fuzz_host_SOURCES = \
	tests/fuzz/clock.c \
	tests/fuzz/clock.h \
	tests/fuzz/host.c \
	tests/fuzz/mischief.c \
	tests/fuzz/mischief.h \
	tests/fuzz/puppet.c \
	tests/fuzz/puppet.h
tests_fuzz_host_CFLAGS = $(AM_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
tests_fuzz_host_LDADD = $(fuzz_libs)
# Without io_uring no move waits for a stream, and no descriptor outlasts its input.
tests_fuzz_request_SOURCES = tests/fuzz/request.c tests/io/forbid.c
tests_fuzz_request_LDADD = $(fuzz_libs)
tests_fuzz_ring_LDADD = $(fuzz_libs)
tests_fuzz_seeds_CFLAGS = $(AM_CFLAGS) $(GLIB_CFLAGS)
tests_fuzz_seeds_LDADD = $(fuzz_libs)
