noinst_LTLIBRARIES += %D%/liblifecycle.la
%C%_liblifecycle_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_liblifecycle_la_SOURCES = \
	%D%/monitor_reports.c \
	%D%/monitor_reports.h \
	%D%/reports.c \
	%D%/reports.h \
	%D%/restart.c \
	%D%/restart.h \
	%D%/shutdown.c \
	%D%/shutdown.h \
	%D%/start.c \
	%D%/start.h \
	%D%/stopping.c \
	%D%/stopping.h \
	%D%/teardown.c \
	%D%/teardown.h
