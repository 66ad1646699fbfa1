noinst_LTLIBRARIES += %D%/libsession.la
%C%_libsession_la_CFLAGS = $(SERVER_CFLAGS)
%C%_libsession_la_SOURCES = \
	%D%/account.c \
	%D%/account.h \
	%D%/channel.c \
	%D%/channel.h \
	%D%/credit.c \
	%D%/credit.h \
	%D%/handles.c \
	%D%/handles.h \
	%D%/inheritance.c \
	%D%/inheritance.h \
	%D%/offloading.c \
	%D%/offloading.h \
	%D%/server.h \
	%D%/session.c \
	%D%/session.h \
	%D%/unseen.c \
	%D%/unseen.h
