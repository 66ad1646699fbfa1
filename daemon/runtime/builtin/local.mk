noinst_LTLIBRARIES += %D%/libbuiltin.la
%C%_libbuiltin_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libbuiltin_la_SOURCES = \
	%D%/builtin.c \
	%D%/builtin.h \
	%D%/bulk.c \
	%D%/bulk.h \
	%D%/copy.c \
	%D%/copy.h
