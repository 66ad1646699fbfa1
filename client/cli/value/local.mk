noinst_LTLIBRARIES += %D%/libvalue.la
%C%_libvalue_la_SOURCES = \
	%D%/get.c \
	%D%/names.c \
	%D%/put.c \
	%D%/rows.h
%C%_libvalue_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
