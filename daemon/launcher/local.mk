# It runs in its program's environment, which may name other versions of libraries.
helper_PROGRAMS += daemon/phalanstery-launcher
daemon_phalanstery_launcher_LDADD = daemon/libruntime.la proto/libproto.la $(STATIC_LIBS)
daemon_phalanstery_launcher_LDFLAGS = $(AM_LDFLAGS)
daemon_phalanstery_launcher_SOURCES = \
	daemon/launcher/autopsy.c \
	daemon/launcher/autopsy.h \
	daemon/launcher/exec.c \
	daemon/launcher/exec.h \
	daemon/launcher/main.c \
	daemon/launcher/monitor.c \
	daemon/launcher/monitor.h \
	daemon/launcher/recipe.h \
	daemon/launcher/terminal.h

helper_PROGRAMS += daemon/phalanstery-backtrace
daemon_phalanstery_backtrace_SOURCES = daemon/launcher/backtrace.c
daemon_phalanstery_backtrace_CFLAGS = $(AM_CFLAGS) $(DW_CFLAGS)
daemon_phalanstery_backtrace_LDADD = $(DW_LIBS) -lstdc++
