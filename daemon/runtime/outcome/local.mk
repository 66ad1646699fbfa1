noinst_LTLIBRARIES += %D%/liboutcome.la
%C%_liboutcome_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_liboutcome_la_SOURCES = \
	%D%/composite.c \
	%D%/composite.h \
	%D%/future.c \
	%D%/future.h \
	%D%/outcome.c \
	%D%/outcome.h \
	%D%/selector.c \
	%D%/selector.h
