check_LTLIBRARIES += tests/system/libdaemon.la
tests_system_libdaemon_la_SOURCES = tests/system/daemon.c tests/system/daemon.h
