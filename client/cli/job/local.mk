noinst_LTLIBRARIES += %D%/libjob.la
%C%_libjob_la_SOURCES = \
	%D%/accesses.c \
	%D%/accesses.h \
	%D%/arguments.c \
	%D%/arguments.h \
	%D%/cancel.c \
	%D%/decode.c \
	%D%/decode.h \
	%D%/job-list.c \
	%D%/job-list.h \
	%D%/job-request.c \
	%D%/job-request.h \
	%D%/jobs.c \
	%D%/log.c \
	%D%/result.c \
	%D%/result.h \
	%D%/show.c \
	%D%/submit.c \
	%D%/wait.c
%C%_libjob_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
