check_LTLIBRARIES += tests/soak/plugin.la
tests_soak_plugin_la_SOURCES = tests/soak/plugin.c
tests_soak_plugin_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_PROGRAMS += tests/soak/soak
TESTS += tests/soak/soak
tests_soak_soak_SOURCES = \
	tests/faults/batch.c \
	tests/faults/census.c \
	tests/faults/client.c \
	tests/soak/chore.c \
	tests/soak/chore.h \
	tests/soak/chore_daemon.c \
	tests/soak/chore_jobs.c \
	tests/soak/chore_values.c \
	tests/soak/crowd.c \
	tests/soak/crowd.h \
	tests/soak/gauge.c \
	tests/soak/gauge.h \
	tests/soak/main.c \
	tests/soak/sample.c \
	tests/soak/sample.h
tests_soak_soak_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
tests_soak_soak_LDADD = client/lib/libphalanstery.la tests/system/libdaemon.la $(GLIB_LIBS)
tests_soak_soak_LDFLAGS = -no-install

check_PROGRAMS += tests/soak/flatness
TESTS += tests/soak/flatness
tests_soak_flatness_SOURCES = tests/soak/flatness.c tests/soak/gauge.c tests/soak/gauge.h
tests_soak_flatness_LDADD = $(CMOCKA_LIBS)
