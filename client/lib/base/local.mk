noinst_LTLIBRARIES += %D%/libbase.la
%C%_libbase_la_SOURCES = \
	%D%/check.c \
	%D%/check.h \
	%D%/clock.h \
	%D%/error.c \
	%D%/error.h \
	%D%/interruption.c \
	%D%/interruption.h \
	%D%/mapping.c \
	%D%/mapping.h \
	%D%/symbol_version.h
