noinst_LTLIBRARIES += %D%/libjob.la
%C%_libjob_la_SOURCES = \
	%D%/backlog.c \
	%D%/backlog.h \
	%D%/executor.c \
	%D%/file.c \
	%D%/file_flush.c \
	%D%/file_flush.h \
	%D%/finish.c \
	%D%/submit.c \
	%D%/submit.h
