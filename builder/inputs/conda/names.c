#include "builder/inputs/conda/names.h"
#include "base/text/path.h"

#define NAME_CHARACTERS LETTERS DIGITS "_.-"

const char *conda_subdir(const struct platform *platform)
{
	return streq(platform->architecture, "amd64") ? "linux-64" : "linux-aarch64";
}

static const char *take_last_part(struct arena *arena, struct str *stem)
{
	const char *dash = memrchr(stem->ptr, '-', stem->len);

	if (!dash)
		return "";
	const struct str part = str_skip(*stem, dash + 1 - stem->ptr);

	stem->len = dash - stem->ptr;
	return str_dup(arena, part);
}

bool conda_file_name_parse(struct arena *arena, const char *path, struct conda_file_name *out,
			   struct error *err)
{
	struct str subdir, stem;

	if (str_cut(str_from(path), '/', &subdir, &stem)) {
		*out = (struct conda_file_name){ .subdir = str_dup(arena, subdir),
						 .file = str_dup(arena, stem) };
		const bool has_suffix =
			str_eat_suffix(&stem, ".conda") || str_eat_suffix(&stem, ".tar.bz2");

		out->build = take_last_part(arena, &stem);
		out->version = take_last_part(arena, &stem);
		out->name = str_dup(arena, stem);
		const bool is_whole = has_suffix && *out->build && *out->version;

		if (is_whole && consists_of(out->subdir, LOWERCASE DIGITS "-") &&
		    consists_of(out->name, NAME_CHARACTERS) &&
		    consists_of(out->file, NAME_CHARACTERS "+!="))
			return true;
	}
	return fail(err, FAULT_INPUT, "\"%s\" is not SUBDIR/NAME-VERSION-BUILD.conda or .tar.bz2",
		    path);
}

const char *conda_spec_name(struct arena *arena, const char *spec)
{
	struct str rest = str_trim(str_from(spec));

	return lowercase(arena, str_take(&rest, NAME_CHARACTERS));
}

bool conda_spec_check(const char *spec, struct error *err)
{
	struct str rest = str_trim(str_from(spec)), whole = rest;
	const bool is_file = str_eat_suffix(&whole, ".conda") || str_eat_suffix(&whole, ".tar.bz2");
	const bool has_name = str_take(&rest, LETTERS DIGITS "_").len;

	str_take(&rest, NAME_CHARACTERS " *=<>!~,|+()[]'\"^$");
	if (has_name && !rest.len && !is_file)
		return true;
	/* A URL may hold a login or a token. */
	fail(err, FAULT_INPUT, "\"%s\" is not a package of a channel",
	     strstr(spec, "://") ? path_name(spec) : spec);
	if (strstr(spec, "::"))
		return fail_hint(err, "leave the channel out: the first of the table's \"mirrors\" "
				      "that has a package serves it");
	return fail_hint(err, "write NAME, NAME=VERSION, \"NAME >=1,<2\" or NAME=VERSION=BUILD");
}

unsigned conda_python_minor(const struct pin *python)
{
	struct str version = str_from(python ? python->version : NULL);
	uint64_t minor;

	if (!str_eat_prefix(&version, "3.") || !str_to_uint(str_take(&version, DIGITS), 10, &minor))
		return 0;
	return minor < 1000 ? minor : 0;
}
