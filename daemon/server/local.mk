noinst_LTLIBRARIES += %D%/libserver.la
%C%_libserver_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS) $(JEMALLOC_CFLAGS)
%C%_libserver_la_SOURCES = \
	%D%/admit.c \
	%D%/admit.h \
	%D%/call.c \
	%D%/call.h \
	%D%/call_buffer.c \
	%D%/call_bulk.c \
	%D%/call_bulk.h \
	%D%/call_catalog.c \
	%D%/call_daemon.c \
	%D%/call_executor.c \
	%D%/call_io.c \
	%D%/call_jobs.c \
	%D%/call_outcome.c \
	%D%/call_plugin.c \
	%D%/call_session.c \
	%D%/call_trace.c \
	%D%/call_value.c \
	%D%/channel.c \
	%D%/channel.h \
	%D%/create.c \
	%D%/create.h \
	%D%/credit.c \
	%D%/credit.h \
	%D%/door.c \
	%D%/door.h \
	%D%/grace.c \
	%D%/grace.h \
	%D%/handles.c \
	%D%/handles.h \
	%D%/inheritance.c \
	%D%/inheritance.h \
	%D%/inquiry.c \
	%D%/inquiry.h \
	%D%/listener.c \
	%D%/listener.h \
	%D%/lockstep.c \
	%D%/lockstep.h \
	%D%/log.c \
	%D%/log.h \
	%D%/offloading.c \
	%D%/offloading.h \
	%D%/page.c \
	%D%/page.h \
	%D%/requests.c \
	%D%/ring.c \
	%D%/ring.h \
	%D%/rings.c \
	%D%/rings.h \
	%D%/server.c \
	%D%/server.h \
	%D%/session.c \
	%D%/session.h \
	%D%/settings.c \
	%D%/settings.h \
	%D%/unseen.c \
	%D%/unseen.h \
	%D%/watchdog.c \
	%D%/watchdog.h \
	%D%/workqueue.c \
	%D%/workqueue.h

server_libs = %D%/libserver.la
