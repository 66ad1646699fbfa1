noinst_LTLIBRARIES += %D%/liboutput.la
%C%_liboutput_la_SOURCES = \
	%D%/colour.c \
	%D%/colour.h \
	%D%/output-file.c \
	%D%/output-file.h \
	%D%/output.c \
	%D%/output.h \
	%D%/paged-table.c \
	%D%/paged-table.h \
	%D%/report.c \
	%D%/report.h \
	%D%/text.c \
	%D%/text.h
%C%_liboutput_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
