noinst_LTLIBRARIES += %D%/libtransport.la
%C%_libtransport_la_SOURCES = \
	%D%/credit.h \
	%D%/event.c \
	%D%/event.h \
	%D%/release.c \
	%D%/release.h \
	%D%/request.c \
	%D%/request.h \
	%D%/ring.c \
	%D%/ring.h \
	%D%/socket.c \
	%D%/socket.h
