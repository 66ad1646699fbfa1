noinst_LTLIBRARIES += %D%/librequests.la
%C%_librequests_la_CFLAGS = $(SERVER_CFLAGS)
%C%_librequests_la_SOURCES = \
	%D%/admin.c \
	%D%/buffers.c \
	%D%/call.c \
	%D%/call.h \
	%D%/call_bulk.c \
	%D%/call_bulk.h \
	%D%/connection.c \
	%D%/debug_barrier.c \
	%D%/debug_barrier.h \
	%D%/host_query.c \
	%D%/host_query.h \
	%D%/io.c \
	%D%/outcomes.c \
	%D%/plugins.c \
	%D%/route.h \
	%D%/values.c
