noinst_LTLIBRARIES += %D%/libprotocol.la
%C%_libprotocol_la_CFLAGS = $(DAEMON_CFLAGS) $(GLIB_CFLAGS)
%C%_libprotocol_la_SOURCES = \
	%D%/error_table.c \
	%D%/error_table.h \
	%D%/handoff.c \
	%D%/handoff.h \
	%D%/manifest.c \
	%D%/manifest.h \
	%D%/protocol.h \
	%D%/start.h
