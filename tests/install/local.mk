EXTRA_DIST += \
	tests/install/guest/probe.c \
	tests/install/guest/run.sh \
	tests/install/guest/trial.service \
	tests/install/guest/trial.sh \
	tests/install/route.sh \
	tests/install/units.sh

.PHONY: installcheck-units
installcheck-local: installcheck-units
installcheck-units:
	bash $(srcdir)/tests/install/units.sh '$(systemdsystemunitdir)' '$(systemduserunitdir)' \
	  '$(sysusersdir)' '$(mandir)'
