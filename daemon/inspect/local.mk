noinst_LTLIBRARIES += %D%/libinspect.la
%C%_libinspect_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libinspect_la_SOURCES = \
	%D%/describe.c \
	%D%/describe.h \
	%D%/links.c \
	%D%/links.h \
	%D%/message_arena.c \
	%D%/message_arena.h \
	%D%/pause.c \
	%D%/pause.h \
	%D%/priority.c \
	%D%/priority.h \
	%D%/search.c \
	%D%/search.h \
	%D%/stop_status.c \
	%D%/stop_status.h \
	%D%/trace.c \
	%D%/trace.h \
	%D%/wire.c \
	%D%/wire.h
