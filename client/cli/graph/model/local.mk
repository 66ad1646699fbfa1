noinst_LTLIBRARIES += %D%/libmodel.la
%C%_libmodel_la_SOURCES = \
	%D%/adjacency.c \
	%D%/adjacency.h \
	%D%/build.c \
	%D%/build.h \
	%D%/events.c \
	%D%/events.h \
	%D%/fold.c \
	%D%/fold.h \
	%D%/highlights.c \
	%D%/highlights.h \
	%D%/intervals.c \
	%D%/intervals.h \
	%D%/links.c \
	%D%/links.h \
	%D%/model.c \
	%D%/model.h \
	%D%/paths.c \
	%D%/paths.h \
	%D%/source.c \
	%D%/source.h
%C%_libmodel_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
