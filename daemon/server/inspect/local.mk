noinst_LTLIBRARIES += %D%/libinspect.la
%C%_libinspect_la_CFLAGS = $(SERVER_CFLAGS)
%C%_libinspect_la_SOURCES = \
	%D%/catalog.c \
	%D%/executors.c \
	%D%/job_page.c \
	%D%/job_page.h \
	%D%/jobs.c \
	%D%/routes.h \
	%D%/status.c \
	%D%/tracing.c \
	%D%/tracing.h
