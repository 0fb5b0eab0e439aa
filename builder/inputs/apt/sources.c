#include "builder/inputs/apt/sources.h"

#include "base/text/path.h"
#include "builder/inputs/apt/install/deb.h"
#include "builder/inputs/apt/resolve/release.h"
#include "oci/tree/content.h"
#include "sbom/metadata/deb822.h"

#define SOURCES_PATH "/etc/apt/sources.list.d/imgbuild.sources"
#define EXAMPLES "/usr/share/doc/apt/examples"

/* Where one suite is to be had. */
struct suite_location {
	const char *suite, *url;
	const char *keyring; /* or NULL, for the keys that apt trusts anyway */
};

struct suite_locations {
	VEC_OF(struct suite_location);
};

/* "deb [OPTIONS] URL SUITE COMPONENT..." */
static void read_lines(struct arena *arena, struct str text, struct suite_locations *out)
{
	for (struct str line, type, url, suite; str_next_line(&text, &line);) {
		if (!str_next_word(&line, &type) || !str_is(type, "deb"))
			continue;
		line = str_trim(line);
		if (str_eat_prefix(&line, "["))
			str_next(&line, ']', &type);
		if (str_next_word(&line, &url) && str_next_word(&line, &suite))
			vec_push(arena, out,
				 { .suite = str_dup(arena, suite), .url = str_dup(arena, url) });
	}
}

static void read_stanzas(struct arena *arena, struct str text, struct suite_locations *out)
{
	for (struct str stanza, url, suite; deb822_next_stanza(&text, &stanza);) {
		struct str urls = deb822_get(stanza, "URIs"), suites = deb822_get(stanza, "Suites");

		if (!str_next_word(&urls, &url) || str_is(deb822_get(stanza, "Enabled"), "no"))
			continue;
		while (str_next_word(&suites, &suite))
			vec_push(arena, out,
				 { .suite = str_dup(arena, suite),
				   .url = str_dup(arena, url),
				   .keyring =
					   deb822_unfold(arena, deb822_get(stanza, "Signed-By")) });
	}
}

/* Reads each file of sources among @entries that lies beneath @folder. */
static bool read_files(struct arena *arena, const struct store *store,
		       const struct entries *entries, const char *folder,
		       struct suite_locations *out, struct error *err)
{
	vec_each (entry, entries) {
		const char *path = (*entry)->path;
		const bool has_lines = ends_with(path, ".list");
		struct str text;

		if (!S_ISREG((*entry)->mode) || !path_is_within(path, folder) ||
		    !(has_lines || ends_with(path, ".sources")))
			continue;
		if (!content_read(arena, store, *entry, &text, err))
			return false;
		(has_lines ? read_lines : read_stanzas)(arena, text, out);
	}
	return true;
}

/* From the package itself, since an image mostly has no documentation. */
static bool read_example(struct arena *arena, const struct image_state *state,
			 const struct catalog *pinned, struct suite_locations *out,
			 struct error *err)
{
	const struct deb_packages apt = catalog_named(pinned, "apt");
	const struct store *store = state->ctx->store;
	const struct pins pins = image_state_pins(state, DEB_ECOSYSTEM);

	if (!apt.len)
		return true;
	struct deb deb = { .package = apt.items[0] };
	const bool is_read = artifact_get(state->ctx, pins_find(&pins, "apt"), err) &&
			     deb_open(&deb, store, err) &&
			     read_files(arena, store, &deb.data.entries, EXAMPLES, out, err);

	arena_release(&deb.arena);
	return is_read;
}

/* The example knows a mirror by any suite that the recipe takes from it. */
static struct suite_location locate_by_example(const struct apt_config *config,
					       const struct suite_locations *example,
					       const struct apt_source *source)
{
	vec_each (sibling, &config->sources)
		vec_each (known, example)
			if (streq(sibling->mirror, source->mirror) &&
			    streq(sibling->suite, known->suite))
				return *known;
	return (struct suite_location){ 0 };
}

static struct suite_location locate_by_recipe(struct arena *arena, const struct apt_config *config,
					      const struct apt_source *source)
{
	const struct strings mirrors = apt_config_mirrors(arena, config);

	for (size_t i = 0; i < config->public_urls.len; i++)
		if (streq(mirrors.items[i], source->mirror))
			return (struct suite_location){ .url = config->public_urls.items[i] };
	return (struct suite_location){ 0 };
}

static void write_stanza(struct arena *arena, const struct apt_source *source,
			 const struct suite_location *location, struct buf *out)
{
	buf_printf(out, "%sTypes: deb\nURIs: %s\nSuites: %s\n", out->len ? "\n" : "", location->url,
		   source->suite);
	if (!release_is_flat(source))
		buf_printf(out, "Components: %s\n", strings_join(arena, &source->components, " "));
	if (location->keyring)
		buf_printf(out, "Signed-By: %s\n", location->keyring);
}

bool apt_write_sources(struct image_state *state, const struct apt_config *config,
		       const struct catalog *pinned, struct error *err)
{
	struct suite_locations present = { 0 }, example = { 0 };
	const bool is_named = config->public_urls.len;
	AUTO(arena) scratch = { 0 };
	AUTO(buf) text = { 0 };

	if (!config->writes_sources || !tree_follow(state->tree, "/usr/bin/apt-get"))
		return true;
	const struct entries entries = tree_list(&scratch, state->tree);

	if (!read_files(&scratch, state->ctx->store, &entries, "/etc/apt", &present, err))
		return false;
	if (!is_named && present.len) /* a base image's own */
		return true;
	if (!is_named && !read_example(&scratch, state, pinned, &example, err))
		return false;
	vec_each (source, &config->sources) {
		const struct suite_location location =
			is_named ? locate_by_recipe(&scratch, config, source)
				 : locate_by_example(config, &example, source);

		if (location.url)
			write_stanza(&scratch, source, &location, &text);
	}
	if (text.len)
		return tree_write_file(state->tree, state->ctx->store, SOURCES_PATH, 0644,
				       origin_of(ORIGIN_FILE, SOURCES_PATH), buf_str(&text), err);
	report(state->ctx->reporter, REPORT_WARNING,
	       "the image has apt but no sources, so it can install nothing; list URLs as "
	       "\"sources\" in [apt], or set it to false");
	return true;
}
