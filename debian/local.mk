EXTRA_DIST += \
	debian/changelog \
	debian/control \
	debian/libphalanstery-dev.install \
	debian/libphalanstery0.install \
	debian/phalanstery.install \
	debian/rules \
	debian/source/format

# Builds the packages from what the tarball holds, and leaves them here. They take none of this
# build's options, and none of this make's.
.PHONY: deb
deb: distdir
	@command -v dh >/dev/null || { echo 'The packages need the package debhelper.' >&2; exit 1; }
	@test "$$(dpkg-parsechangelog -l $(srcdir)/debian/changelog -S Version)" = '$(VERSION)' || \
	  { echo 'debian/changelog must begin with the version $(VERSION).' >&2; exit 1; }
	cd $(distdir) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign
	rm -rf $(distdir) $(PACKAGE)_$(VERSION)_*.buildinfo $(PACKAGE)_$(VERSION)_*.changes

CLEANFILES += *.deb
