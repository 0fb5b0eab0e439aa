#include "cli/source_flags.h"

#include "base/io/user_file.h"
#include "base/text/pairs.h"
#include "base/text/text.h"

#define MAX_SECRET_SIZE (500 * KIB) /* as in Docker */

bool source_flags_platforms(struct app *app, const struct strings *flags, struct platforms *out,
			    struct error *err)
{
	vec_each (flag, flags) {
		for (struct str rest = str_from(*flag), name; str_next(&rest, ',', &name);) {
			const struct platform *platform;

			if (!platform_parse(str_dup(&app->arena, name), &platform, err)) {
				err->fault = FAULT_USAGE;
				return fail_within(err, "--platform");
			}
			platforms_add(&app->arena, out, platform);
		}
	}
	return true;
}

/* The text is never shown, in case someone has typed the secret itself. */
static bool fail_secret_form(struct error *err)
{
	return fail(err, FAULT_USAGE, "--secret takes id=ID,src=FILE or id=ID,env=NAME");
}

static bool read_secret(struct arena *arena, const char *text, struct secret *out,
			struct error *err)
{
	const struct strings keys = STRINGS("id", "src", "source", "env", "type");
	struct strings fields = { 0 };

	for (struct str rest = str_from(text), field, key, value; str_next(&rest, ',', &field);) {
		if (!str_cut(field, '=', &key, &value) ||
		    !strings_contain(&keys, str_dup(arena, key)))
			return fail_secret_form(err);
		pairs_set(arena, &fields, str_dup(arena, field));
	}
	const char *file = pairs_get(&fields, "src") ?: pairs_get(&fields, "source"),
		   *variable = pairs_get(&fields, "env"), *type = pairs_get(&fields, "type");

	out->id = pairs_get(&fields, "id");
	if (!out->id || (file && variable) || (type && !streq(type, "env") && !streq(type, "file")))
		return fail_secret_form(err);
	if (!variable && (type ? streq(type, "env") : !file && getenv(out->id)))
		variable = file ?: out->id;
	if (!variable)
		return file_read_input(arena, file ?: out->id, MAX_SECRET_SIZE, &out->value, err) ||
		       fail_within(err, "--secret %s", out->id);
	out->value = str_from(getenv(variable));
	return getenv(variable) ||
	       fail(err, FAULT_USAGE, "--secret %s: the variable %s is not set", out->id, variable);
}

bool source_flags_secrets(struct app *app, const struct strings *flags, struct secrets *out,
			  struct error *err)
{
	vec_each (flag, flags) {
		struct secret secret;

		if (!read_secret(&app->arena, *flag, &secret, err))
			return false;
		vec_push(&app->arena, out, secret);
	}
	return true;
}

/* @bare gives the value of a name that has none; NULL leaves that name out. */
static bool read_pairs(struct arena *arena, const char *flag, const struct strings *given,
		       const char *(*bare)(const char *name), struct strings *out,
		       struct error *err)
{
	vec_each (text, given) {
		const char *pair = *text;

		if (!strchr(pair, '=')) {
			if (!bare(pair))
				continue;
			pair = arena_printf(arena, "%s=%s", pair, bare(pair));
		}
		if (*pair == '=' || !utf8_is_valid(str_from(pair)))
			return fail(err, FAULT_USAGE, "%s takes NAME=VALUE, in UTF-8", flag);
		pairs_set(arena, out, pair);
	}
	return true;
}

static const char *from_environment(const char *name)
{
	return getenv(name);
}

static const char *empty(const char *name UNUSED)
{
	return "";
}

bool source_flags_build_contexts(struct app *app, const struct strings *flags, struct strings *out,
				 struct error *err)
{
	vec_each (flag, flags) {
		struct str name, source;

		if (!str_cut(str_from(*flag), '=', &name, &source) || !name.len || !source.len ||
		    !utf8_is_valid(name))
			return fail(err, FAULT_USAGE,
				    "--build-context takes NAME=DIR or NAME=docker-image://IMAGE");
		pairs_set(&app->arena, out, *flag);
	}
	strings_sort_unique(out);
	return true;
}

bool source_flags_for_dockerfile(struct app *app, const struct source_flags *flags,
				 struct dockerfile_options *out, struct error *err)
{
	*out = (struct dockerfile_options){ .tag = flags->tag,
					    .target = flags->target,
					    .compression = flags->compression,
					    .contract = flags->contract,
					    .lock_path = flags->lock,
					    .reporter = app->reporter };
	if (!read_pairs(&app->arena, "--build-arg", &flags->build_args, from_environment,
			&out->build_args, err) ||
	    !read_pairs(&app->arena, "--label", &flags->labels, empty, &out->labels, err))
		return false;
	return source_flags_platforms(app, &flags->platforms, &out->platforms, err) &&
	       source_flags_build_contexts(app, &flags->build_contexts, &out->build_contexts,
					   err) &&
	       source_flags_secrets(app, &flags->secrets, &out->secrets, err);
}

bool source_flags_check_for_recipe(const struct source_flags *flags, const char *path,
				   struct error *err)
{
	const struct {
		const char *name;
		bool is_given;
	} own[] = {
		{ "tag", flags->tag },
		{ "target", flags->target },
		{ "contract", flags->contract },
		{ "compression", flags->compression },
		{ "build-arg", flags->build_args.len },
		{ "build-context", flags->build_contexts.len },
		{ "label", flags->labels.len },
		{ "secret", flags->secrets.len },
	};

	for (size_t i = 0; i < ARRAY_LEN(own); i++) {
		if (own[i].is_given) {
			fail(err, FAULT_USAGE, "--%s is for Dockerfiles, and %s is a recipe",
			     own[i].name, path);
			return fail_hint(err, "a recipe and its lock alone decide the image");
		}
	}
	return true;
}
