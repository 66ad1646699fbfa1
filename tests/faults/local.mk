check_LTLIBRARIES += tests/faults/plugin.la
tests_faults_plugin_la_SOURCES = tests/faults/cell.h tests/faults/plugin.c
tests_faults_plugin_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/faults/decoy.la
tests_faults_decoy_la_SOURCES = tests/faults/cell.h tests/faults/decoy.c tests/faults/decoy.h
tests_faults_decoy_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_PROGRAMS += tests/faults/faults
TESTS += tests/faults/faults
tests_faults_faults_SOURCES = \
	tests/faults/ambush.c \
	tests/faults/ambush.h \
	tests/faults/arena.c \
	tests/faults/arena.h \
	tests/faults/batch.c \
	tests/faults/batch.h \
	tests/faults/board.h \
	tests/faults/cell.h \
	tests/faults/census.c \
	tests/faults/census.h \
	tests/faults/client.c \
	tests/faults/client.h \
	tests/faults/healthy.c \
	tests/faults/healthy.h \
	tests/faults/main.c \
	tests/faults/mishap.c \
	tests/faults/mishap.h \
	tests/faults/quarry.c \
	tests/faults/quarry.h \
	tests/faults/victim.c \
	tests/faults/victim.h
tests_faults_faults_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
tests_faults_faults_LDADD = client/lib/libphalanstery.la tests/system/libdaemon.la $(GLIB_LIBS)
tests_faults_faults_LDFLAGS = -no-install
