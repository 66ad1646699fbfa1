noinst_LTLIBRARIES += %D%/libinfo.la
%C%_libinfo_la_SOURCES = \
	%D%/job-json.c \
	%D%/job-json.h \
	%D%/job-words.c \
	%D%/job-words.h \
	%D%/lookup.c \
	%D%/lookup.h \
	%D%/names.c \
	%D%/names.h \
	%D%/process.c \
	%D%/process.h \
	%D%/queues.c \
	%D%/queues.h \
	%D%/snapshot.c \
	%D%/snapshot.h \
	%D%/value-json.c \
	%D%/value-json.h
%C%_libinfo_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
