noinst_LTLIBRARIES += %D%/libdaemon.la
%C%_libdaemon_la_SOURCES = \
	%D%/executors.c \
	%D%/limits.c \
	%D%/metrics.c \
	%D%/pause.c \
	%D%/sessions.c \
	%D%/sessions.h \
	%D%/status.c \
	%D%/status.h \
	%D%/users.c \
	%D%/users.h \
	%D%/workers.c \
	%D%/workers.h
%C%_libdaemon_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
