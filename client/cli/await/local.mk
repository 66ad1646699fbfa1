noinst_LTLIBRARIES += %D%/libawait.la
%C%_libawait_la_SOURCES = \
	%D%/await.c \
	%D%/await.h \
	%D%/bar.c \
	%D%/bar.h \
	%D%/wait-edge.c \
	%D%/wait-edge.h
%C%_libawait_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
