check_LTLIBRARIES += tests/system/libdaemon.la
tests_system_libdaemon_la_SOURCES = \
	tests/system/daemon.c tests/system/daemon.h \
	tests/system/spy.c tests/system/spy.h

check_LTLIBRARIES += tests/system/libharness.la
tests_system_libharness_la_SOURCES = \
	tests/system/harness.c tests/system/harness.h \
	tests/system/remote.c tests/system/remote.h \
	tests/system/shorthand.c tests/system/shorthand.h
tests_system_libharness_la_LIBADD = tests/system/libdaemon.la

system_libs = tests/system/libharness.la client/lib/libphalanstery.la $(CMOCKA_LIBS)

system_tests = \
	tests/system/aliases \
	tests/system/blocking \
	tests/system/buffers \
	tests/system/bulk \
	tests/system/callbacks \
	tests/system/cancel \
	tests/system/catalog \
	tests/system/children \
	tests/system/connections \
	tests/system/credit \
	tests/system/cxx \
	tests/system/debug \
	tests/system/epochs \
	tests/system/executors \
	tests/system/exhaustion \
	tests/system/fairness \
	tests/system/fencing \
	tests/system/footprint \
	tests/system/forwarding \
	tests/system/handles \
	tests/system/inheritance \
	tests/system/inspection \
	tests/system/jobs \
	tests/system/lending \
	tests/system/limits \
	tests/system/links \
	tests/system/loading \
	tests/system/memory \
	tests/system/names \
	tests/system/nodes \
	tests/system/offloading \
	tests/system/outcomes \
	tests/system/partitions \
	tests/system/pausing \
	tests/system/promises \
	tests/system/ranges \
	tests/system/scale \
	tests/system/sessions \
	tests/system/violations \
	tests/system/std \
	tests/system/tracing \
	tests/system/unseen \
	tests/system/users \
	tests/system/values \
	tests/system/waiters \
	tests/system/watchdog
check_PROGRAMS += $(system_tests)
TESTS += $(system_tests) tests/system/library.sh
EXTRA_DIST += tests/system/library.sh

# A program without _SOURCES is built from the C file of its name.
tests_system_cxx_SOURCES = tests/system/cxx.cc
tests_system_fairness_SOURCES = tests/system/fairness.c $(accident_sources)
tests_system_fencing_SOURCES = tests/system/fencing.c $(accident_sources)
tests_system_inheritance_SOURCES = tests/system/inheritance.c $(accident_sources)
tests_system_lending_SOURCES = tests/system/lending.c $(accident_sources)
tests_system_offloading_SOURCES = tests/system/offloading.c $(accident_sources)
tests_system_violations_SOURCES = tests/system/violations.c $(accident_sources)
tests_system_users_SOURCES = tests/system/users.c $(accident_sources)
tests_system_watchdog_SOURCES = tests/system/watchdog.c $(accident_sources)
accident_sources = tests/system/accidents.c tests/system/accidents.h
tests_system_aliases_LDADD = $(system_libs)
tests_system_aliases_LDFLAGS = -no-install
tests_system_blocking_LDADD = $(system_libs)
tests_system_blocking_LDFLAGS = -no-install
tests_system_buffers_LDADD = $(system_libs)
tests_system_buffers_LDFLAGS = -no-install
tests_system_bulk_LDADD = $(system_libs)
tests_system_bulk_LDFLAGS = -no-install
tests_system_callbacks_LDADD = $(system_libs)
tests_system_callbacks_LDFLAGS = -no-install
tests_system_cancel_LDADD = $(system_libs)
tests_system_cancel_LDFLAGS = -no-install
tests_system_catalog_LDADD = $(system_libs)
tests_system_catalog_LDFLAGS = -no-install
tests_system_children_LDADD = $(system_libs)
tests_system_children_LDFLAGS = -no-install
tests_system_connections_LDADD = $(system_libs)
tests_system_connections_LDFLAGS = -no-install
tests_system_credit_LDADD = $(system_libs)
tests_system_credit_LDFLAGS = -no-install
tests_system_cxx_LDADD = $(system_libs)
tests_system_cxx_LDFLAGS = -no-install
tests_system_debug_LDADD = $(system_libs)
tests_system_debug_LDFLAGS = -no-install
tests_system_epochs_LDADD = $(system_libs)
tests_system_epochs_LDFLAGS = -no-install
tests_system_executors_LDADD = $(system_libs)
tests_system_executors_LDFLAGS = -no-install
tests_system_exhaustion_LDADD = $(system_libs)
tests_system_exhaustion_LDFLAGS = -no-install
tests_system_fairness_LDADD = $(system_libs)
tests_system_fairness_LDFLAGS = -no-install
tests_system_fencing_LDADD = $(system_libs)
tests_system_fencing_LDFLAGS = -no-install
tests_system_footprint_LDADD = $(system_libs)
tests_system_footprint_LDFLAGS = -no-install
tests_system_forwarding_LDADD = $(system_libs)
tests_system_forwarding_LDFLAGS = -no-install
tests_system_handles_LDADD = $(system_libs)
tests_system_handles_LDFLAGS = -no-install
tests_system_inheritance_LDADD = $(system_libs)
tests_system_inheritance_LDFLAGS = -no-install
tests_system_inspection_LDADD = $(system_libs)
tests_system_inspection_LDFLAGS = -no-install
tests_system_jobs_LDADD = $(system_libs)
tests_system_jobs_LDFLAGS = -no-install
tests_system_lending_LDADD = $(system_libs)
tests_system_lending_LDFLAGS = -no-install
tests_system_limits_LDADD = $(system_libs)
tests_system_limits_LDFLAGS = -no-install
tests_system_links_LDADD = $(system_libs)
tests_system_links_LDFLAGS = -no-install
tests_system_loading_LDADD = $(system_libs)
tests_system_loading_LDFLAGS = -no-install
tests_system_memory_LDADD = $(system_libs)
tests_system_memory_LDFLAGS = -no-install
tests_system_names_LDADD = $(system_libs)
tests_system_names_LDFLAGS = -no-install
tests_system_nodes_LDADD = $(system_libs)
tests_system_nodes_LDFLAGS = -no-install
tests_system_offloading_LDADD = $(system_libs)
tests_system_offloading_LDFLAGS = -no-install
tests_system_outcomes_LDADD = $(system_libs)
tests_system_outcomes_LDFLAGS = -no-install
tests_system_partitions_LDADD = $(system_libs)
tests_system_partitions_LDFLAGS = -no-install
tests_system_pausing_LDADD = $(system_libs)
tests_system_pausing_LDFLAGS = -no-install
tests_system_promises_LDADD = $(system_libs)
tests_system_promises_LDFLAGS = -no-install
tests_system_ranges_LDADD = $(system_libs)
tests_system_ranges_LDFLAGS = -no-install
tests_system_scale_LDADD = $(system_libs)
tests_system_scale_LDFLAGS = -no-install
tests_system_sessions_LDADD = $(system_libs)
tests_system_sessions_LDFLAGS = -no-install
tests_system_violations_LDADD = $(system_libs)
tests_system_violations_LDFLAGS = -no-install
tests_system_std_LDADD = $(system_libs)
tests_system_std_LDFLAGS = -no-install
tests_system_tracing_LDADD = $(system_libs)
tests_system_tracing_LDFLAGS = -no-install
tests_system_unseen_LDADD = $(system_libs)
tests_system_unseen_LDFLAGS = -no-install
tests_system_users_LDADD = $(system_libs)
tests_system_users_LDFLAGS = -no-install
tests_system_values_LDADD = $(system_libs)
tests_system_values_LDFLAGS = -no-install
tests_system_waiters_LDADD = $(system_libs)
tests_system_waiters_LDFLAGS = -no-install
tests_system_watchdog_LDADD = $(system_libs)
tests_system_watchdog_LDFLAGS = -no-install

check_LTLIBRARIES += tests/system/plugins/accident.la
tests_system_plugins_accident_la_SOURCES = \
	tests/system/plugins/accident.c tests/system/plugins/accident.h
tests_system_plugins_accident_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/fixture.la
tests_system_plugins_fixture_la_SOURCES = \
	tests/system/plugins/fixture.c tests/system/plugins/fixture.h \
	tests/system/plugins/puppet.c tests/system/plugins/puppet.h
tests_system_plugins_fixture_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/slip.la
tests_system_plugins_slip_la_SOURCES = tests/system/plugins/slip.c tests/system/plugins/slip.h
tests_system_plugins_slip_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/stalling.la
tests_system_plugins_stalling_la_SOURCES = tests/system/plugins/stalling.c
tests_system_plugins_stalling_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/cxx.la
tests_system_plugins_cxx_la_SOURCES = tests/system/plugins/cxx.cc
tests_system_plugins_cxx_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/edition1.la
tests_system_plugins_edition1_la_SOURCES = tests/system/plugins/versioned.c
tests_system_plugins_edition1_la_CPPFLAGS = $(AM_CPPFLAGS) -DEDITION=1
tests_system_plugins_edition1_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/edition2.la
tests_system_plugins_edition2_la_SOURCES = tests/system/plugins/versioned.c
tests_system_plugins_edition2_la_CPPFLAGS = $(AM_CPPFLAGS) -DEDITION=2
tests_system_plugins_edition2_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/no_descriptor.la
tests_system_plugins_no_descriptor_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_no_descriptor_la_CPPFLAGS = $(AM_CPPFLAGS) -DSYMBOL=something_else
tests_system_plugins_no_descriptor_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/unresolved.la
tests_system_plugins_unresolved_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_unresolved_la_CPPFLAGS = $(AM_CPPFLAGS) -DSTEP=defined_nowhere
tests_system_plugins_unresolved_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/other_abi.la
tests_system_plugins_other_abi_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_other_abi_la_CPPFLAGS = $(AM_CPPFLAGS) -DABI=999
tests_system_plugins_other_abi_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/newer_api.la
tests_system_plugins_newer_api_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_newer_api_la_CPPFLAGS = $(AM_CPPFLAGS) -DAPI_GROWTH=8
tests_system_plugins_newer_api_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/failing_init.la
tests_system_plugins_failing_init_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_failing_init_la_CPPFLAGS = $(AM_CPPFLAGS) -DINIT_RESULT=-ENODEV
tests_system_plugins_failing_init_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/bad_name.la
tests_system_plugins_bad_name_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_bad_name_la_CPPFLAGS = $(AM_CPPFLAGS) -DNAME='"two.words"'
tests_system_plugins_bad_name_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/large_state.la
tests_system_plugins_large_state_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_large_state_la_CPPFLAGS = $(AM_CPPFLAGS) -DSTATE_SIZE=1048577
tests_system_plugins_large_state_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/odd_alignment.la
tests_system_plugins_odd_alignment_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_odd_alignment_la_CPPFLAGS = $(AM_CPPFLAGS) -DSTATE_SIZE=96 -DSTATE_ALIGNMENT=48
tests_system_plugins_odd_alignment_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/two_repeated.la
tests_system_plugins_two_repeated_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_two_repeated_la_CPPFLAGS = $(AM_CPPFLAGS) -DRIGHT='(PHL_READ | PHL_REPEATED)'
tests_system_plugins_two_repeated_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/text_array.la
tests_system_plugins_text_array_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_text_array_la_CPPFLAGS = $(AM_CPPFLAGS) -DFIELD_TYPE='PHL_ARRAY_OF_(PHL_TEXT, 3)'
tests_system_plugins_text_array_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/system/plugins/ragged_array.la
tests_system_plugins_ragged_array_la_SOURCES = tests/system/plugins/faulty.c
tests_system_plugins_ragged_array_la_CPPFLAGS = $(AM_CPPFLAGS) -DFIELD_TYPE='PHL_ARRAY_OF_(PHL_INT, 4)'
tests_system_plugins_ragged_array_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
