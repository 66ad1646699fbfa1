noinst_LTLIBRARIES += %D%/libloop.la
%C%_libloop_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libloop_la_SOURCES = \
	%D%/chunk.c \
	%D%/chunk.h \
	%D%/filter.c \
	%D%/kinds.h \
	%D%/loop.c \
	%D%/loop.h \
	%D%/map.c \
	%D%/operand.c \
	%D%/operand.h \
	%D%/pass.c \
	%D%/pass.h \
	%D%/reduce.c \
	%D%/run.h
