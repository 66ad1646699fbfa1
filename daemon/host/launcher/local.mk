# It runs in its program's environment, which may name other versions of libraries.
helper_PROGRAMS += daemon/phalanstery-launcher
daemon_phalanstery_launcher_LDADD = $(runtime_libs) $(STATIC_LIBS)
daemon_phalanstery_launcher_LDFLAGS = $(AM_LDFLAGS)
daemon_phalanstery_launcher_SOURCES = \
	%D%/exec.c \
	%D%/exec.h \
	%D%/exit_report.c \
	%D%/exit_report.h \
	%D%/launch_spec.h \
	%D%/main.c \
	%D%/monitor.c \
	%D%/monitor.h \
	%D%/terminal.h

helper_PROGRAMS += daemon/phalanstery-backtrace
daemon_phalanstery_backtrace_SOURCES = %D%/backtrace.c
daemon_phalanstery_backtrace_CFLAGS = $(AM_CFLAGS) $(DW_CFLAGS)
daemon_phalanstery_backtrace_LDADD = $(DW_LIBS) -lstdc++
