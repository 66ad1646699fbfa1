service_tests = \
	tests/service/test_config.py \
	tests/service/test_drain.py \
	tests/service/test_executors.py \
	tests/service/test_log.py \
	tests/service/test_manager.py \
	tests/service/test_reload.py \
	tests/service/test_state.py \
	tests/service/test_state_failures.py \
	tests/service/test_unseen.py
TESTS += $(service_tests)
EXTRA_DIST += $(service_tests) tests/service/rig.py tests/service/saving.py \
	tests/service/format-1.state

check_LTLIBRARIES += tests/service/probe.la tests/service/detour.la
tests_service_probe_la_SOURCES = tests/service/probe.c
tests_service_probe_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
tests_service_detour_la_SOURCES = tests/service/detour.c
tests_service_detour_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_PROGRAMS += tests/service/leaver
tests_service_leaver_SOURCES = tests/service/leaver.c
tests_service_leaver_LDADD = client/lib/libphalanstery.la
tests_service_leaver_LDFLAGS = -no-install
