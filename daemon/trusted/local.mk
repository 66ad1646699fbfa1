noinst_LTLIBRARIES += %D%/libtrusted.la
%C%_libtrusted_la_CFLAGS = $(DAEMON_CFLAGS) $(GLIB_CFLAGS)
%C%_libtrusted_la_SOURCES = \
	%D%/mapping.c \
	%D%/mapping.h \
	%D%/std.c \
	%D%/std.h \
	%D%/trusted.c \
	%D%/trusted.h
