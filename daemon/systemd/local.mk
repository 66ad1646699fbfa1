dist_systemdsystemunit_DATA = daemon/systemd/system/phalansteryd.socket
dist_systemduserunit_DATA = daemon/systemd/user/phalansteryd.socket
dist_sysusers_DATA = daemon/systemd/phalanstery.conf

nodist_systemdsystemunit_DATA = daemon/systemd/system/phalansteryd.service
nodist_systemduserunit_DATA = daemon/systemd/user/phalansteryd.service
EXTRA_DIST += \
	daemon/systemd/system/phalansteryd.service.in \
	daemon/systemd/user/phalansteryd.service.in
CLEANFILES += $(nodist_systemdsystemunit_DATA) $(nodist_systemduserunit_DATA)

fill_in_unit = $(MKDIR_P) $(@D) && $(SED) -e 's|@bindir[@]|$(bindir)|' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|' $(srcdir)/$@.in >$@

daemon/systemd/system/phalansteryd.service: daemon/systemd/system/phalansteryd.service.in Makefile
	$(AM_V_GEN)$(fill_in_unit)
daemon/systemd/user/phalansteryd.service: daemon/systemd/user/phalansteryd.service.in Makefile
	$(AM_V_GEN)$(fill_in_unit)

# The configuration is the administrator's: it is never replaced, and removed only if unchanged.
example_configuration = $(srcdir)/daemon/service/phalansteryd.conf
installed_configuration = $(DESTDIR)$(sysconfdir)/phalanstery/phalansteryd.conf

.PHONY: install-configuration uninstall-configuration
install-exec-local: install-configuration
install-configuration:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)/phalanstery'
	test -e '$(installed_configuration)' || test -h '$(installed_configuration)' || \
	  $(INSTALL_DATA) $(example_configuration) '$(installed_configuration)'

uninstall-local: uninstall-configuration
uninstall-configuration:
	! cmp -s $(example_configuration) '$(installed_configuration)' || rm '$(installed_configuration)'
