noinst_LTLIBRARIES += %D%/libjobs.la
%C%_libjobs_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libjobs_la_SOURCES = \
	%D%/cores.c \
	%D%/cores.h \
	%D%/cpu_timer.c \
	%D%/cpu_timer.h \
	%D%/graph.c \
	%D%/graph.h \
	%D%/local_executors.c \
	%D%/local_executors.h \
	%D%/mirror.c \
	%D%/mirror.h \
	%D%/output.c \
	%D%/output.h \
	%D%/root.c \
	%D%/root.h \
	%D%/runner.c \
	%D%/runner.h
