noinst_LTLIBRARIES += %D%/libtop.la
%C%_libtop_la_SOURCES = \
	%D%/sample.c \
	%D%/sample.h \
	%D%/screen.c \
	%D%/screen.h \
	%D%/top.c \
	%D%/view.c \
	%D%/view.h
%C%_libtop_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
