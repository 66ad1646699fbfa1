noinst_LTLIBRARIES += %D%/libpage.la
%C%_libpage_la_SOURCES = \
	%D%/members.c \
	%D%/members.h \
	%D%/page.c \
	%D%/page.h
%C%_libpage_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
nodist_%C%_libpage_la_SOURCES = %D%/files.c

# The files of the page with one extension become one string, such as page_css, in this order.
graph_page = \
	%D%/page.css \
	%D%/page.html \
	%D%/data.js \
	%D%/text.js \
	%D%/view.js \
	%D%/paths.js \
	%D%/panel.js \
	%D%/page.js

CLEANFILES += %D%/files.c
EXTRA_DIST += $(graph_page)

%D%/files.c: $(graph_page)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for type in css html js; do \
	  echo "const char page_$$type[] = \"\"" && \
	  (cd $(srcdir) && od -An -v -tx1 $$(printf '%s\n' $(graph_page) | grep "\.$$type$$")) | \
	  sed 's/ /\\x/g; s/.*/"&"/' && echo ';' || exit; \
	done >$@.tmp && mv $@.tmp $@
