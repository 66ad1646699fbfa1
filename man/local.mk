dist_man_MANS += \
	man/phalanstery-devices.7 \
	man/phalanstery-std.7 \
	man/phalanstery.1 \
	man/phalanstery.7 \
	man/phalansteryd.1 \
	$(library_pages)

library_pages = \
	man/PHL_LOOP.3 \
	man/PHL_PLUGIN.3 \
	man/phl_acquire.3 \
	man/phl_all.3 \
	man/phl_args.3 \
	man/phl_connect.3 \
	man/phl_data.3 \
	man/phl_executor_create.3 \
	man/phl_file_from.3 \
	man/phl_file_read.3 \
	man/phl_host_run.3 \
	man/phl_jobs_list.3 \
	man/phl_last_error.3 \
	man/phl_map.3 \
	man/phl_plugin_load.3 \
	man/phl_plugins_list.3 \
	man/phl_promise_new.3 \
	man/phl_publish.3 \
	man/phl_spawn.3 \
	man/phl_status_get.3 \
	man/phl_submit.3 \
	man/phl_timer.3 \
	man/phl_trace_start.3 \
	man/phl_value_alias.3 \
	man/phl_value_new.3 \
	man/phl_wait.3

if HAVE_MPI
library_pages += man/phl_mpi_group_new.3 man/phl_mpi_send.3 man/phl_mpi_submit.3
endif

# Each further name in the NAME section of a page is installed as a link to that page.
# This prints a line "PAGE LINK" for each.
list_page_links = (cd $(srcdir) && $(AWK) ' \
	$$1 == ".Sh" { section = $$2; page = FILENAME; sub(".*/", "", page) } \
	section == "NAME" && $$1 == ".Nm" && $$2 ".3" != page { print page, $$2 ".3" }' \
	$(library_pages))

.PHONY: install-page-links uninstall-page-links
install-data-local: install-page-links
install-page-links:
	$(MKDIR_P) '$(DESTDIR)$(man3dir)'
	$(list_page_links) | while read -r page link; do \
	  ln -sf "$$page" '$(DESTDIR)$(man3dir)'/"$$link" || exit; \
	done

uninstall-local: uninstall-page-links
uninstall-page-links:
	$(list_page_links) | while read -r page link; do \
	  rm -f '$(DESTDIR)$(man3dir)'/"$$link" || exit; \
	done
