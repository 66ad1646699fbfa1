noinst_LTLIBRARIES += %D%/libwith-daemon.la
%C%_libwith_daemon_la_SOURCES = \
	%D%/private-daemon.c \
	%D%/private-daemon.h \
	%D%/with-daemon.c
%C%_libwith_daemon_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
