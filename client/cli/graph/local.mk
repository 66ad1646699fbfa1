client_cli_phalanstery_SOURCES += \
	client/cli/graph/adjacency.c \
	client/cli/graph/adjacency.h \
	client/cli/graph/data.c \
	client/cli/graph/data.h \
	client/cli/graph/dot.c \
	client/cli/graph/dot.h \
	client/cli/graph/events.c \
	client/cli/graph/events.h \
	client/cli/graph/fold.c \
	client/cli/graph/fold.h \
	client/cli/graph/gather.c \
	client/cli/graph/gather.h \
	client/cli/graph/graph.c \
	client/cli/graph/highlights.c \
	client/cli/graph/highlights.h \
	client/cli/graph/intervals.c \
	client/cli/graph/intervals.h \
	client/cli/graph/links.c \
	client/cli/graph/links.h \
	client/cli/graph/members.c \
	client/cli/graph/members.h \
	client/cli/graph/model.c \
	client/cli/graph/model.h \
	client/cli/graph/notes.c \
	client/cli/graph/notes.h \
	client/cli/graph/page.c \
	client/cli/graph/page.h \
	client/cli/graph/paint.c \
	client/cli/graph/paint.h \
	client/cli/graph/paths.c \
	client/cli/graph/paths.h \
	client/cli/graph/recording.c \
	client/cli/graph/recording.h \
	client/cli/graph/shelves.c \
	client/cli/graph/shelves.h \
	client/cli/graph/source.c \
	client/cli/graph/source.h \
	client/cli/graph/target.c \
	client/cli/graph/target.h \
	client/cli/graph/timeline.c \
	client/cli/graph/timeline.h \
	client/cli/graph/trace.c

# The files of the page with one extension become one string, such as page_css, in this order.
graph_page = \
	client/cli/graph/page/page.css \
	client/cli/graph/page/page.html \
	client/cli/graph/page/data.js \
	client/cli/graph/page/text.js \
	client/cli/graph/page/view.js \
	client/cli/graph/page/paths.js \
	client/cli/graph/page/panel.js \
	client/cli/graph/page/page.js
nodist_client_cli_phalanstery_SOURCES = client/cli/graph/page-files.c
CLEANFILES += client/cli/graph/page-files.c
EXTRA_DIST += $(graph_page)

client/cli/graph/page-files.c: $(graph_page)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for type in css html js; do \
	  echo "const char page_$$type[] = \"\"" && \
	  (cd $(srcdir) && od -An -v -tx1 $$(printf '%s\n' $(graph_page) | grep "\.$$type$$")) | \
	  sed 's/ /\\x/g; s/.*/"&"/' && echo ';' || exit; \
	done >$@.tmp && mv $@.tmp $@

dist_man_MANS += man/phalanstery-graph.1 man/phalanstery-trace.1

include tests/graph/local.mk
