noinst_LTLIBRARIES += %D%/libcommand.la
%C%_libcommand_la_SOURCES = \
	%D%/command.c \
	%D%/command.h \
	%D%/interrupt.c \
	%D%/interrupt.h \
	%D%/parse.c \
	%D%/parse.h
%C%_libcommand_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
