#include "builder/inputs/apt/config.h"

#include "mirrors/http/url.h"
#include "sbom/metadata/deb_package.h"

#define PATH_CHARACTERS LETTERS DIGITS "+-._/~:"

/* NULL if @name has no qualifier, or one that every platform meets. */
static const char *take_architecture(struct arena *arena, struct str *name)
{
	struct str qualifier;

	if (!str_cut(str_trim(*name), ':', name, &qualifier))
		return NULL;
	const char *architecture = str_dup(arena, qualifier);

	return strings_contain(&STRINGS("all", "any", "native"), architecture) ? NULL
									       : architecture;
}

static bool read_requirements(struct arena *arena, const struct toml *value, void *out,
			      struct error *err)
{
	struct apt_config *config = out;
	struct strings texts;

	if (!toml_read_texts(arena, value, &texts, err))
		return false;
	vec_each (item, value) {
		struct str name, version;
		bool exact = str_cut(str_from(item->string), '=', &name, &version);
		const char *architecture = take_architecture(arena, &name);
		struct relation relation = { str_dup(arena, str_trim(name)),
					     exact ? ORDER_EQUAL : 0,
					     exact ? str_dup(arena, str_trim(version)) : NULL };

		if (!deb_is_package_name(relation.name) ||
		    (exact && !consists_of(relation.version, LETTERS DIGITS "+-.~:"))) {
			toml_fail(item, err, "\"%s\" is not a package", item->string);
			return fail_hint(
				err,
				"write one package in each string, as \"jq\" or \"jq=1.6-2.1\"");
		}
		vec_push(arena, &config->packages,
			 { .relation = relation, .architecture = architecture, .node = item });
	}
	return true;
}

static bool check_source(const struct toml *table, const struct apt_source *source,
			 struct error *err)
{
	if (!consists_of(source->suite, PATH_CHARACTERS) || strstr(source->suite, ".."))
		return toml_fail(toml_get(table, "suite"), err,
				 "\"%s\" is not a suite, such as \"bookworm\"", source->suite);
	vec_each (component, &source->components)
		if (!consists_of(*component, PATH_CHARACTERS) || strstr(*component, ".."))
			return toml_fail(toml_get(table, "components"), err,
					 "\"%s\" is not a component, such as \"main\"", *component);
	return true;
}

static struct apt_source default_source(struct arena *arena)
{
	struct apt_source source = { "debian" };

	strings_push(arena, &source.components, "main");
	return source;
}

static bool parse_source(struct arena *arena, const struct toml *table, struct apt_config *config,
			 struct error *err)
{
	struct apt_source source = default_source(arena);
	const struct toml_field fields[] = {
		{ "mirror", TOML_TEXT(&source.mirror) },
		{ "suite", TOML_TEXT(&source.suite), .required = true },
		{ "components", TOML_TEXTS(&source.components) },
		{ 0 },
	};

	if (!toml_read(arena, table, fields, err) || !check_source(table, &source, err))
		return false;
	source.is_security = ends_with(source.suite, "-security");
	vec_push(arena, &config->sources, source);
	return true;
}

static bool check_public_url(struct arena *arena, const struct toml *item, struct error *err)
{
	struct url url;

	if (!url_parse(arena, item->string, &url, err))
		return toml_fail_within(item, err);
	if (url.user || url.password || !streq(url.text, url.shown)) {
		toml_fail(item, err,
			  "a URL in \"sources\" goes into the image, so it cannot have a login or "
			  "a query");
		return fail_hint(err, "give apt its credentials when the container runs, in "
				      "/etc/apt/auth.conf.d");
	}
	return !strpbrk(item->string, BLANKS) || toml_fail(item, err, "a URL cannot hold a blank");
}

static bool read_sources(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	struct apt_config *config = out;

	if (value->type == TOML_BOOL)
		return toml_read_flag(arena, value, &config->writes_sources, err);
	if (value->type != TOML_ARRAY || (value->len && value->items->type == TOML_TABLE)) {
		toml_fail(value, err, "\"sources\" must be true, false or a list of URLs");
		return fail_hint(err, "a further repository to install from is an [[apt.source]]");
	}
	if (!toml_read_texts(arena, value, &config->public_urls, err))
		return false;
	vec_each (item, value)
		if (!check_public_url(arena, item, err))
			return false;
	config->writes_sources = value->len;
	return true;
}

struct strings apt_config_mirrors(struct arena *arena, const struct apt_config *config)
{
	struct strings mirrors = { 0 };

	vec_each (source, &config->sources)
		if (!strings_contain(&mirrors, source->mirror))
			strings_push(arena, &mirrors, source->mirror);
	return mirrors;
}

bool apt_config_parse(struct arena *arena, const struct toml *table, struct apt_config *out,
		      struct error *err)
{
	const struct toml *further = &(struct toml){ 0 };
	struct apt_source base = default_source(arena);
	bool updates = true;
	const struct toml_field fields[] = {
		{ "suite", TOML_TEXT(&base.suite), .required = true },
		{ "packages", read_requirements, out },
		{ "mirror", TOML_TEXT(&base.mirror) },
		{ "components", TOML_TEXTS(&base.components) },
		{ "updates", TOML_FLAG(&updates) },
		{ "essential", TOML_FLAG(&out->essential) },
		{ "scripts", TOML_FLAG(&out->scripts) },
		{ "docs", TOML_FLAG(&out->docs) },
		{ "recommends", TOML_FLAG(&out->recommends) },
		{ "sources", read_sources, out },
		{ "exclude", TOML_TEXTS(&out->exclude) },
		{ "debconf", TOML_TEXTS(&out->debconf) },
		{ "source", TOML_TABLES(&further) },
		{ 0 },
	};

	*out = (struct apt_config){ table, .essential = true, .scripts = true,
				    .writes_sources = true };
	if (!toml_read(arena, table, fields, err) || !check_source(table, &base, err))
		return false;
	if (out->debconf.len && !out->scripts)
		return toml_fail(toml_get(table, "debconf"), err,
				 "with scripts = false, nothing reads these answers");
	vec_push(arena, &out->sources, base);
	if (updates) {
		vec_push(arena, &out->sources,
			 { base.mirror, arena_printf(arena, "%s-updates", base.suite),
			   base.components, .is_implied = true });
		vec_push(arena, &out->sources,
			 { "debian-security", arena_printf(arena, "%s-security", base.suite),
			   base.components, .is_implied = true, .is_security = true });
	}
	vec_each (source, further)
		if (!parse_source(arena, source, out, err))
			return false;
	const struct strings mirrors = apt_config_mirrors(arena, out);

	return out->public_urls.len <= mirrors.len ||
	       toml_fail(toml_get(table, "sources"), err,
			 "\"sources\" takes one URL for each mirror, in this order: %s",
			 strings_join(arena, &mirrors, ", "));
}

void apt_config_request(struct arena *arena, const struct apt_config *config, struct strings *lines)
{
	struct strings sorted = { 0 };

	vec_each (source, &config->sources)
		strings_pushf(arena, lines, "suite %s (%s) from %s", source->suite,
			      strings_join(arena, &source->components, ", "), source->mirror);
	if (config->essential)
		strings_push(arena, lines, "essential");
	if (config->recommends)
		strings_push(arena, lines, "recommends");
	vec_each (requirement, &config->packages)
		strings_pushf(arena, &sorted, "package %s%s%s", requirement->relation.name,
			      requirement->relation.version ? "=" : "",
			      requirement->relation.version ?: "");
	vec_each (name, &config->exclude)
		strings_pushf(arena, &sorted, "exclude %s", *name);
	strings_sort_unique(&sorted);
	strings_extend(arena, lines, &sorted);
}

bool apt_fail_without_dpkg(const struct apt_config *config, bool base_has_packages,
			   struct error *err)
{
	if (base_has_packages) {
		toml_fail(config->table, err,
			  "package scripts need dpkg, and the base image has none");
		return fail_hint(err,
				 "set scripts = false to only unpack the packages, or install them "
				 "in a stage of their own and copy what you need");
	}
	toml_fail(config->table, err,
		  "package scripts need dpkg and the rest of the Essential set");
	return fail_hint(err, "set essential = true, or scripts = false to only unpack");
}

bool apt_check_architectures(const struct apt_config *config, const struct platform *platform,
			     struct error *err)
{
	vec_each (requirement, &config->packages) {
		if (!requirement->architecture ||
		    streq(requirement->architecture, platform->architecture))
			continue;
		toml_fail(
			requirement->node, err,
			"\"%s\" is of a foreign architecture, and [apt] installs only those of %s",
			requirement->node->string, platform->architecture);
		return fail_hint(
			err,
			"look for a native package of it, such as libc6-i386 or lib32z1, or run "
			"`dpkg --add-architecture` and apt-get in a [[run]] with network = true");
	}
	return true;
}
