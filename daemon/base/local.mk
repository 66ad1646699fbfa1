noinst_LTLIBRARIES += %D%/libbase.la
%C%_libbase_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libbase_la_SOURCES = \
	%D%/budget.c \
	%D%/budget.h \
	%D%/bytes.h \
	%D%/charge.h \
	%D%/clock.h \
	%D%/credit_source.h \
	%D%/error.c \
	%D%/error.h \
	%D%/hints.h \
	%D%/id.c \
	%D%/id.h \
	%D%/invariant.h \
	%D%/limits.c \
	%D%/limits.h \
	%D%/lock.h \
	%D%/offload.c \
	%D%/offload.h \
	%D%/proc_stat.c \
	%D%/proc_stat.h \
	%D%/quota.c \
	%D%/quota.h \
	%D%/total.c \
	%D%/total.h \
	%D%/worklist.c \
	%D%/worklist.h
