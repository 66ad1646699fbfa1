check_LTLIBRARIES += tests/unit/libworld.la
tests_unit_libworld_la_SOURCES = tests/unit/unit.h tests/unit/world.c tests/unit/world.h

core_test_libs = tests/unit/libworld.la daemon/libcore.la $(CMOCKA_LIBS)

unit_tests = \
	tests/unit/cgroups \
	tests/unit/depth \
	tests/unit/deque \
	tests/unit/epochs \
	tests/unit/event_loop \
	tests/unit/fair_queue \
	tests/unit/jobs \
	tests/unit/names \
	tests/unit/outcomes \
	tests/unit/search \
	tests/unit/shortages \
	tests/unit/slabs \
	tests/unit/slips \
	tests/unit/store \
	tests/unit/topology
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)

tests_unit_cgroups_LDADD = \
	daemon/libcrew.la daemon/libcore.la tests/system/libdaemon.la $(CMOCKA_LIBS)
tests_unit_depth_LDADD = $(core_test_libs)
tests_unit_deque_LDADD = $(CMOCKA_LIBS)
tests_unit_epochs_LDADD = $(core_test_libs)
tests_unit_event_loop_LDADD = daemon/libserver.la $(CMOCKA_LIBS)
tests_unit_jobs_LDADD = $(core_test_libs)
tests_unit_names_LDADD = $(core_test_libs)
tests_unit_outcomes_LDADD = $(core_test_libs)
tests_unit_search_LDADD = $(core_test_libs)
tests_unit_search_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=slab_collect
tests_unit_shortages_LDADD = $(core_test_libs)
tests_unit_shortages_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=calloc
tests_unit_slabs_LDADD = daemon/libcore.la $(CMOCKA_LIBS)
tests_unit_slips_LDADD = $(core_test_libs)
tests_unit_store_LDADD = daemon/libstore.la daemon/libcore.la $(CMOCKA_LIBS)
tests_unit_fair_queue_CFLAGS = $(AM_CFLAGS) $(GLIB_CFLAGS)
tests_unit_fair_queue_LDADD = daemon/libsched.la daemon/libcore.la $(GLIB_LIBS) $(CMOCKA_LIBS)
tests_unit_topology_LDADD = daemon/libcrew.la daemon/libcore.la $(CMOCKA_LIBS)
