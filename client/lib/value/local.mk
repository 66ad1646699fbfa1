noinst_LTLIBRARIES += %D%/libvalue.la
%C%_libvalue_la_SOURCES = \
	%D%/buffer.c \
	%D%/buffer.h \
	%D%/contents.c \
	%D%/derive.c \
	%D%/name.c
