noinst_LTLIBRARIES += %D%/liboutcome.la
%C%_liboutcome_la_SOURCES = \
	%D%/callback.c \
	%D%/outcome.c \
	%D%/wait.c \
	%D%/wait.h \
	%D%/wait_edge.c \
	%D%/wait_edge.h
