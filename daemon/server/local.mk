SERVER_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)

noinst_LTLIBRARIES += %D%/libserver.la
%C%_libserver_la_CFLAGS = $(SERVER_CFLAGS)
%C%_libserver_la_SOURCES = \
	%D%/acceptor.c \
	%D%/acceptor.h \
	%D%/dispatch.c \
	%D%/dispatch.h \
	%D%/serve.c \
	%D%/serve.h \
	%D%/session_close.c \
	%D%/session_close.h \
	%D%/session_open.c \
	%D%/session_open.h \
	%D%/start.c \
	%D%/start.h \
	%D%/stop.c \
	%D%/stop.h

server_libs = \
	%D%/libserver.la \
	%D%/inspect/libinspect.la \
	%D%/requests/librequests.la \
	%D%/admit/libadmit.la \
	%D%/session/libsession.la \
	%D%/support/libsupport.la

include daemon/server/support/local.mk
include daemon/server/session/local.mk
include daemon/server/admit/local.mk
include daemon/server/requests/local.mk
include daemon/server/inspect/local.mk
