noinst_LTLIBRARIES += %D%/libresources.la
%C%_libresources_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libresources_la_SOURCES = \
	%D%/allocation.c \
	%D%/allocation.h \
	%D%/loan.c \
	%D%/loan.h \
	%D%/permit.c \
	%D%/permit.h \
	%D%/resources.c \
	%D%/resources.h
