TESTS += tests/why/test_hosts.py tests/why/test_why.py tests/why/test_value_show.py
EXTRA_DIST += tests/why/stage.py
EXTRA_DIST += tests/why/test_hosts.py tests/why/test_why.py tests/why/test_value_show.py

check_PROGRAMS += tests/why/actor
tests_why_actor_SOURCES = tests/why/actor.c
tests_why_actor_LDADD = client/lib/libphalanstery.la
tests_why_actor_LDFLAGS = -no-install

check_LTLIBRARIES += tests/why/kernels.la
tests_why_kernels_la_SOURCES = tests/why/kernels.c
tests_why_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
