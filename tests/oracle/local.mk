check_LTLIBRARIES += tests/oracle/plugin.la
tests_oracle_plugin_la_SOURCES = tests/oracle/plugin.c
tests_oracle_plugin_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_PROGRAMS += tests/oracle/oracle
TESTS += tests/oracle/oracle tests/oracle/trusted.sh
EXTRA_DIST += tests/oracle/trusted.sh
tests_oracle_oracle_SOURCES = \
	tests/oracle/coverage.c \
	tests/oracle/coverage.h \
	tests/oracle/dice.c \
	tests/oracle/dice.h \
	tests/oracle/effect.h \
	tests/oracle/epochs.c \
	tests/oracle/epochs.h \
	tests/oracle/generate-script.c \
	tests/oracle/generate-script.h \
	tests/oracle/generate-values.c \
	tests/oracle/generate.c \
	tests/oracle/generate.h \
	tests/oracle/inquiry.c \
	tests/oracle/inquiry.h \
	tests/oracle/interpret-buffers.c \
	tests/oracle/interpret-outcomes.c \
	tests/oracle/interpret-values.c \
	tests/oracle/interpret.c \
	tests/oracle/interpret.h \
	tests/oracle/machine.c \
	tests/oracle/machine.h \
	tests/oracle/main.c \
	tests/oracle/plan.c \
	tests/oracle/plan.h \
	tests/oracle/play.c \
	tests/oracle/play.h \
	tests/oracle/print.c \
	tests/oracle/print.h \
	tests/oracle/program.h \
	tests/oracle/ranges.c \
	tests/oracle/ranges.h \
	tests/oracle/rig.c \
	tests/oracle/rig.h \
	tests/oracle/run.c \
	tests/oracle/run.h \
	tests/oracle/script.h \
	tests/oracle/task.c \
	tests/oracle/task.h \
	tests/oracle/trace.h
tests_oracle_oracle_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
tests_oracle_oracle_LDADD = client/lib/libphalanstery.la tests/system/libdaemon.la $(GLIB_LIBS)
tests_oracle_oracle_LDFLAGS = -no-install
