noinst_LTLIBRARIES += %D%/librender.la
%C%_librender_la_SOURCES = \
	%D%/caption.c \
	%D%/caption.h \
	%D%/dot.c \
	%D%/dot.h \
	%D%/json.c \
	%D%/json.h \
	%D%/packing.c \
	%D%/packing.h \
	%D%/palette.c \
	%D%/palette.h
%C%_librender_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
