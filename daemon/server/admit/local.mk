noinst_LTLIBRARIES += %D%/libadmit.la
%C%_libadmit_la_CFLAGS = $(SERVER_CFLAGS)
%C%_libadmit_la_SOURCES = \
	%D%/admit.c \
	%D%/admit.h \
	%D%/create.c \
	%D%/create.h \
	%D%/ring_poller.c \
	%D%/ring_poller.h \
	%D%/ring_reader.c \
	%D%/ring_reader.h
