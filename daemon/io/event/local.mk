noinst_LTLIBRARIES += %D%/libevents.la
%C%_libevents_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libevents_la_SOURCES = \
	%D%/alarm.c \
	%D%/alarm.h \
	%D%/backlog.h \
	%D%/closer.c \
	%D%/closer.h \
	%D%/event_loop.c \
	%D%/event_loop.h \
	%D%/fd_watch.c \
	%D%/fd_watch.h \
	%D%/helper_thread.c \
	%D%/helper_thread.h \
	%D%/io_context.h \
	%D%/loop_share.c \
	%D%/loop_share.h \
	%D%/timers.c \
	%D%/timers.h \
	%D%/trimmer.c \
	%D%/trimmer.h \
	%D%/wait.c \
	%D%/wait.h
