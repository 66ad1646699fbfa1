noinst_LTLIBRARIES += %D%/libtrace.la
%C%_libtrace_la_SOURCES = \
	%D%/recording.c \
	%D%/recording.h \
	%D%/timeline.c \
	%D%/timeline.h \
	%D%/trace.c
%C%_libtrace_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)

dist_man_MANS += man/phalanstery-trace.1
