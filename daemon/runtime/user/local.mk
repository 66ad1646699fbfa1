noinst_LTLIBRARIES += %D%/libuser.la
%C%_libuser_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libuser_la_SOURCES = \
	%D%/names.c \
	%D%/names.h \
	%D%/owner.c \
	%D%/owner.h \
	%D%/services.h \
	%D%/user.c \
	%D%/user.h
